"""Whether filtering the whole scan classifies as well as filtering each cut-out window."""

import numpy as np
from joblib import Parallel, delayed

from benchmarks import _baseline
from benchmarks._tools import data_folder, table
from benchmarks._windows import percent, verdicts
from edemap.learn.classifiers import Classifier
from edemap.learn.data.sampling import load_views, sample_cysts
from edemap.learn.dataset import load_dataset
from edemap.runtime import thread_count
from edemap.texture.features import FAMILY_OF, FEATURE_NAMES

FILTERED = ("LESH", "HOG", "Gabor", "LBP", "Laws", "Fractal")


def main():
    windows = sample_cysts(load_views(load_dataset(data_folder() / "labelled", split="train")))
    whole = windows.features(FEATURE_NAMES)
    jobs = (delayed(_baseline.window_features)(windows.cutout(i)) for i in range(len(windows)))
    cut = np.nan_to_num(np.array(Parallel(thread_count())(jobs), np.float32))
    positive, groups = windows.labels == 1, windows.groups()
    family = np.array([FAMILY_OF[name] for name in FEATURE_NAMES])
    rows = []
    for label, columns in [("all 510", np.s_[:]), *((name, family == name) for name in FILTERED)]:
        ours, theirs = whole[:, columns], cut[:, columns]
        likeness = np.median(
            [np.corrcoef(*pair)[0, 1] for pair in zip(ours.T, theirs.T, strict=True)]
        )
        right = [verdicts(t, positive, groups, Classifier.RBF_SVM, 50) for t in (ours, theirs)]
        gain = right[0].astype(int) - right[1]
        rows.append([label, likeness, *(percent(v, positive, groups) for v in (*right, gain))])
    table(
        f"Cyst or none in {len(windows):,} windows: balanced accuracy in %, with 95% intervals",
        ["features", "median correlation", "whole scan", "cut-out", "difference"],
        rows,
    )


if __name__ == "__main__":
    main()
