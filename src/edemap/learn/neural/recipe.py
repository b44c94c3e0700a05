"""How the shipped neural model is built. Each stage keeps its result, so a rerun resumes."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed

from edemap.analysis import load_model
from edemap.edema import TYPES
from edemap.errors import DatasetError
from edemap.files.tables import read_table
from edemap.learn.dataset import NORMAL, Sample
from edemap.learn.evaluation import evaluate
from edemap.learn.neural.batches import Batches
from edemap.learn.neural.examples import Example
from edemap.learn.neural.fitting import fit_scout, fit_segmenter
from edemap.learn.neural.network import Scout, Segmenter, to_onnx
from edemap.learn.neural.real import from_spectralis
from edemap.learn.neural.synthetic import grafted, many, not_retina, simulated
from edemap.learn.neural.teaching import taught_target
from edemap.learn.neural.validation import fit_calibration, hold_out
from edemap.model import Manifest, ModelFile
from edemap.neural.engine import NeuralSettings
from edemap.neural.grid import Anatomy
from edemap.runtime import thread_count

# Crops per batch from each source; `Recipe.by_source` sorts the real scans into them.
TEACHER_MIX = {"wet": 5, "dry": 1, "healthy": 1, "graded": 2, "simulated": 2, "grafted": 1}
STUDENT_MIX = {"detached": 1} | TEACHER_MIX | {"wet": 3, "graded": 3}
SCOUT_MIX = {"wet": 1, "healthy": 2, "graded": 5, "simulated": 4, "grafted": 1, "other": 3}

VERDICTS = ("SRD", "no SRD", "SRD unclear", "leave out")
LIMITS = (
    "Trained on Spectralis B-scans and on simulations. Not validated on edema from other devices.",
    "DRT was learnt from model-labelled masks, not from a clinician's.",
    "SRD was learnt from few patients, most with neovascular AMD. It marks fluid, not its cause.",
)
CREDIT = (
    "Scans: Kermany, Zhang and Goldbaum (Mendeley Data rscbjbr9sj). "
    "CME and SRD masks: E. A. Koshaev (2025). All other labels are model-labelled or simulated."
)


@dataclass(frozen=True)
class Recipe:
    """Teacher, student and final network. Only the last sees the held-out patients."""

    samples: Sequence[Sample]
    """Spectralis B-scans with a diagnosis each, some with masks."""
    drt: Path
    """Folder of DRT masks, named as the images that have one."""
    work: Path
    device: torch.device
    review: Path | None = None
    """Table of image and verdict. "no SRD" overrules masks and teachers; "leave out" drops it."""
    synthetic: int = 2400
    scout_steps: int = 4000
    teacher_steps: int = 3500
    student_steps: int = 4000
    final_steps: int = 10000

    @cached_property
    def kept(self) -> list[Sample]:
        return hold_out(self.samples)[0]

    @cached_property
    def held_out(self) -> list[Sample]:
        return hold_out(self.samples)[1]

    @cached_property
    def verdicts(self) -> dict[Sample, str | None]:
        table = self.review and read_table(self.review, {"image", "verdict"}.issubset)
        rows = table.rows.values() if table else []
        given = {row.get("image"): row.get("verdict") for row in rows}
        if (self.review and not table) or not set(given.values()) <= set(VERDICTS):
            raise DatasetError(
                f"{self.review}: needs the columns image and verdict, "
                f"and each verdict one of: {', '.join(VERDICTS)}"
            )
        return {sample: given.get(sample.image.name) for sample in self.samples}

    @cached_property
    def real(self) -> dict[Sample, Example]:
        jobs = (
            delayed(from_spectralis)(sample, self.drt, verdict == "no SRD")
            for sample, verdict in self.verdicts.items()
        )
        return dict(zip(self.samples, Parallel(thread_count())(jobs), strict=True))

    @cached_property
    def made_up(self) -> dict[str, list[Example]]:
        real = self.by_source(self.kept, self.real)
        hosts = [e for e in real["healthy"] if (e.anatomy == Anatomy.RETINA).any(0).mean() > 0.8]
        return {
            "simulated": many(simulated, self.synthetic * 6 // 10, 0),
            "grafted": many(grafted, self.synthetic * 3 // 10, 0, hosts),
            "other": many(not_retina, self.synthetic // 10, 0, real["graded"]),
        }

    def _used(self, samples: Sequence[Sample]) -> list[Sample]:
        return [sample for sample in samples if self.verdicts[sample] != "leave out"]

    def by_source(
        self, samples: Sequence[Sample], examples: Mapping[Sample, Example]
    ) -> dict[str, list[Example]]:
        sources: dict[str, list[Example]] = defaultdict(list)
        for sample in self._used(samples):
            example = examples[sample]
            if sample.diagnosis == NORMAL:
                sources["healthy"].append(example)
            elif sample.mask:
                sources["wet" if example.fluid else "dry"].append(example)
            else:  # Those in which a teacher found fluid are drawn three times as often.
                sources["graded"] += [example] * (3 if example.fluid else 1)
            if "SRD" in example.fluid:
                sources["detached"].append(example)
        return sources

    @cached_property
    def untaught(self) -> dict[str, list[Example]]:
        return self.by_source(self.kept, self.real) | self.made_up

    def taught(
        self, samples: Sequence[Sample], teacher: Segmenter, name: str
    ) -> dict[str, list[Example]]:
        """The scans with the teacher's labels, which `work` keeps for review."""
        path = self.work / f"{name}.npz"
        if not path.exists():
            targets = {s.image.name: taught_target(teacher, self.real[s]) for s in samples}
            np.savez_compressed(path, allow_pickle=False, **targets)
        with np.load(path) as stored:
            examples = {s: Example(self.real[s].pixels, stored[s.image.name]) for s in samples}
        return self.by_source(samples, examples) | self.made_up

    @cached_property
    def scout(self) -> Scout:
        torch.manual_seed(0)
        scout, batches = Scout().to(self.device), Batches(self.untaught, SCOUT_MIX)
        fit_scout(scout, batches, self.scout_steps, self.work / "scout.pt")
        return scout

    @cached_property
    def teacher(self) -> Segmenter:
        torch.manual_seed(0)
        teacher, batches = Segmenter().to(self.device), Batches(self.untaught, TEACHER_MIX)
        fit_segmenter(teacher, batches, self.teacher_steps, self.work / "teacher.pt", rate=4e-3)
        return teacher

    @cached_property
    def student(self) -> Segmenter:
        return self._self_train(self.teacher, self.kept, self.student_steps, "student", seed=1)

    @cached_property
    def final(self) -> Segmenter:
        return self._self_train(self.student, self.samples, self.final_steps, "final", seed=2)

    def _self_train(
        self, teacher: Segmenter, samples: Sequence[Sample], steps: int, name: str, seed: int
    ) -> Segmenter:
        pupil = copy.deepcopy(teacher)
        batches = Batches(self.taught(samples, teacher, name), STUDENT_MIX)
        fit_segmenter(pupil, batches, steps, self.work / f"{name}.pt", rate=2e-3, seed=seed)
        return pupil

    @cached_property
    def calibration(self) -> dict[str, tuple[float, float]]:
        """Fitted for the student, since the final network has no patients left to fit it on."""
        path = self.work / "uncalibrated.edemap"
        self.model_file(self.student, self.kept, {}).save(path)
        held_out = {sample: self.real[sample] for sample in self.held_out if sample.mask}
        return fit_calibration(load_model(path), held_out)

    def finished(self) -> ModelFile:
        """The final model, with the scores of the student, which `work` keeps as a model too."""
        path = self.work / "held-out.edemap"
        self.model_file(self.student, self.kept, self.calibration).save(path)
        scored = evaluate(self.held_out, path).scores
        file = self.model_file(self.final, self.samples, self.calibration)
        file.manifest.scores = {
            "method": "the network before its last stage, on the train patients held out till then",
            **{f"{s.metric} {s.of}": round(s.value, 3) for s in scored if s.value is not None},
        }
        return file

    def model_file(
        self,
        segmenter: Segmenter,
        samples: Sequence[Sample],
        calibration: dict[str, tuple[float, float]],
    ) -> ModelFile:
        settings = NeuralSettings(
            widths=segmenter.widths,
            levelled=segmenter.levelled,
            calibration=calibration,
            peak_from=0.5,
        )
        samples = self._used(samples)
        manifest = Manifest(
            name="neural",
            engine="neural",
            types=TYPES,
            outlines=True,
            limits=LIMITS,
            settings=settings.model_dump(),
            data={
                "scans": len(samples),
                "scans_with_masks": sum(bool(sample.mask) for sample in samples),
                "patients": len({sample.patient for sample in samples}),
                "synthetic_pictures": self.synthetic,
                "credit": CREDIT,
            },
        )
        return ModelFile(manifest, {"scout": to_onnx(self.scout), "segmenter": to_onnx(segmenter)})
