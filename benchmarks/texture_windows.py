"""What each of edemap's own feature families adds to the papers' window classifiers."""

import numpy as np

from benchmarks._tools import data_folder, table
from benchmarks._windows import percent, verdicts
from edemap.learn.classifiers import Classifier, signed_root
from edemap.learn.data.sampling import (
    FITTING,
    load_views,
    one_against_rest,
    sample_cysts,
    sample_types,
    thin,
)
from edemap.learn.dataset import load_dataset
from edemap.learn.texture.__main__ import SIMULATED_SCANS, simulated_views
from edemap.texture.features import FEATURE_SETS, OWN_FAMILIES, names_in

NAMES = FEATURE_SETS["extended"]
CLASSIFIERS = {
    "cysts": (Classifier.RBF_SVM, 99),
    "CME": (Classifier.RBF_SVM, 32),
    "SRD": (Classifier.LDA, 28),
}
"""Each paper's own choice, so that none is picked for how it does here."""


def column(task, windows, positive, simulated):
    features, groups = signed_root(windows.features(NAMES)), windows.groups()
    paper = FEATURE_SETS["cysts" if task == "cysts" else "types"]

    def right(names, extra=None):
        chosen = np.isin(NAMES, names)
        extra = extra and (extra[0][:, chosen], extra[1])
        return verdicts(features[:, chosen], positive, groups, *CLASSIFIERS[task], extra)

    sets = {"the paper's features": paper}
    sets |= {f"and {label}": paper + names_in(label) for label in OWN_FAMILIES}
    sets |= {name: FEATURE_SETS[name] for name in ("extended", "fast")}
    cells = {label: percent(right(names), positive, groups) for label, names in sets.items()}
    label = "fast, and simulated scans to train on"
    if simulated is None:
        return cells | {label: None}
    return cells | {label: percent(right(FEATURE_SETS["fast"], simulated), positive, groups)}


def main():
    views = load_views(load_dataset(data_folder() / "labelled", split="train"))
    cysts, types = sample_cysts(views), sample_types(views)
    made = sample_types(simulated_views(SIMULATED_SCANS), per_class=FITTING)
    made_features = signed_root(made.features(NAMES))
    columns = {"cysts": column("cysts", cysts, cysts.labels == 1, None)}
    for name in ("CME", "SRD"):
        rows, positive = one_against_rest(types, name, thin(types))
        made_rows, made_positive = one_against_rest(made, name)
        simulated = made_features[made_rows], made_positive
        columns[name] = column(name, types.take(rows), positive, simulated)
    table(
        "Balanced window accuracy in %, folds by patient, with 95% intervals",
        ["features", *columns],
        [[label, *(cells[label] for cells in columns.values())] for label in columns["cysts"]],
    )


if __name__ == "__main__":
    main()
