"""One fold of `edemap study --protocol cysts --full`, against a plain scikit-learn loop.

Both sides get the same three rankings and one thread. The two ensembles are left out, since they
are fitted afresh either way.
"""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks._tools import data_folder, table
from edemap.learn.classifiers import make_classifier, signed_root
from edemap.learn.data.folds import balanced_accuracy, grouped_folds
from edemap.learn.data.sampling import load_views, sample_cysts
from edemap.learn.dataset import load_dataset
from edemap.learn.studies.cysts import QUICK, selectors
from edemap.learn.studies.validation import Labelled, rank
from edemap.learn.texture.sweep import sweep
from edemap.texture.features import FEATURE_NAMES

COUNTS = range(1, 101)


def plain(kind, train, positive, test, counts):
    return np.array(
        [make_classifier(kind).fit(train[:, :k], positive).predict(test[:, :k]) for k in counts]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=150, help="train scans to draw windows from")
    samples = load_dataset(data_folder() / "labelled", split="train")
    chosen = np.random.default_rng(0).permutation(len(samples))[: parser.parse_args().scans]
    windows = sample_cysts(load_views([samples[index] for index in chosen]))
    features = windows.features(FEATURE_NAMES).astype(float)
    everything = Labelled(features, windows.labels > 0, windows.groups())
    train, test = map(everything.take, grouped_folds(everything.positive, everything.groups)[0])

    with threadpool_limits(1):
        start = time.process_time()
        orders = [rank(selector, train) for selector in selectors(0).values()]
        ranking = time.process_time() - start

        fit, trial = signed_root(train.features), signed_root(test.features)

        def run(method, kind, counts=COUNTS):
            start = time.process_time()
            predicted = [
                method(kind, fit[:, o], train.positive, trial[:, o], counts) for o in orders
            ]
            return time.process_time() - start, np.concatenate(predicted)

        rows, times = [], []
        for kind in QUICK:
            run(sweep, kind, [1])  # Compiles.
            (slow, theirs), (quick, ours) = run(plain, kind), run(sweep, kind)
            accuracies = [balanced_accuracy(test.positive, each) for each in (theirs, ours)]
            times.append((slow, quick))
            rows.append(
                [
                    *(kind, slow, quick, slow / quick),
                    *(f"{each.mean():.4f}" for each in accuracies),
                    f"{np.sum(theirs != ours)} of {ours.size:,}",
                ]
            )
    slow, quick = np.sum(times, axis=0)
    for title, extra in (("all five", 0), ("all five, with the three rankings", ranking)):
        rows.append(
            [title, slow + extra, quick + extra, (slow + extra) / (quick + extra), *[None] * 3]
        )
    table(
        f"One fold of the full cysts study: {len(train.positive):,} training windows, "
        "3 selectors × 100 feature counts",
        [
            *("classifier", "scikit-learn, CPU s", "edemap, CPU s", "times as fast"),
            *("its mean accuracy", "ours", "predictions that differ"),
        ],
        rows,
    )


if __name__ == "__main__":
    main()
