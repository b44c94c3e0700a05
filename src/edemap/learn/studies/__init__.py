"""Both papers' studies, on any labelled scans."""

from collections.abc import Sequence
from pathlib import Path

from edemap.errors import UsageError
from edemap.files.ownership import claim, own_draft
from edemap.learn.data.sampling import load_views
from edemap.learn.dataset import Sample
from edemap.learn.self_check import save_checked
from edemap.learn.studies import cysts_page, published, types_page
from edemap.learn.studies.cysts import study_cysts
from edemap.learn.studies.design import Design, notices
from edemap.learn.studies.runner import Runner, workers
from edemap.learn.studies.types import study_types
from edemap.learn.write_up import FOLDERS, TYPES_PAPER, WriteUp, dataset_facts

__all__ = ["Design", "run_study"]

PAGE, MODEL, CACHE = "study.html", "model.edemap", "cache"
MOST_WINDOWS = 10_000
_READING = (
    " Rows marked “here” are from this dataset, and rows marked “paper” are the published ones, "
    "from other scans. Headings name the paper’s matching tables and figures."
)


def run_study(
    samples: Sequence[Sample],
    folder: str | Path,
    design: Design,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    dataset: str = "",
) -> WriteUp:
    """Write a study's page, tables, figures and model to `folder`.

    Run again after an interruption, it does only what is left. With the address of a Dask
    `scheduler`, selection and fitting run on that cluster, which needs no access to the scans.
    `dataset` is the name that the page gives the samples.
    """
    if design.protocol == "types" and (design.full or design.windows != Design.windows):
        raise UsageError("--full and --windows belong to the cysts protocol")
    if not 0 < design.windows <= MOST_WINDOWS:
        raise UsageError(f"a study takes 1 to {MOST_WINDOWS:,} windows, not {design.windows:,}")
    folder, receipt = Path(folder), f".edemap-study-{design.protocol}"
    claim(folder, receipt, [PAGE, MODEL, *FOLDERS])
    with workers(jobs, scheduler), own_draft(folder, receipt) as draft:
        runner = Runner(folder / CACHE, progress)
        views = load_views(samples)
        used = [view.sample for view in views]
        notes = notices(design, views, sum(bool(sample.labelled) for sample in samples))
        if design.protocol == "cysts":
            cysts = study_cysts(views, design, runner)
            notes += save_checked(cysts.model, draft / MODEL, used)
            title, paper = "Study: cyst or none", published.FEATURES_PAPER
            sections, purpose = cysts_page.sections(cysts), cysts_page.PURPOSE
        else:
            types = study_types(views, design, runner)
            training = [view.sample for view in types.training.views]
            notes += save_checked(types.model, draft / MODEL, training)
            title, paper = "Study: the three types of edema", TYPES_PAPER
            sections, purpose = types_page.sections(types, draft / MODEL), types_page.PURPOSE
            notes += types_page.notices(types)
        splits = " and ".join(sorted({sample.split or "" for sample in used}))
        facts = dataset_facts(dataset, splits, used) | {
            "The paper": paper,
            "Seed": f"{design.seed}",
        }
        subtitle = " · ".join(filter(None, [dataset, f"{len(views):,} B-scans"]))
        findings = WriteUp(title, subtitle, sections, notes, purpose + _READING, facts)
        findings.write(draft / PAGE)
    return findings
