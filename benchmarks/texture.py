"""Speed and memory of the texture engine, against computing features window by window."""

import argparse

import numpy as np

import edemap
from benchmarks import _baseline
from benchmarks._tools import data_folder, peak_memory, table, timed
from edemap.learn.data.listing import list_rows
from edemap.texture.features import extract
from edemap.texture.windows import SIZE, grid, rectangles


def dme_scan(columns):
    """The first DME scan of this width in graded/ train."""
    rows, _ = list_rows(data_folder() / "graded")
    paths = (row.image for row in rows if (row.split, row.diagnosis) == ("train", "DME"))
    return next(path for path in paths if edemap.read(path).pixels.shape[2] == columns)


def all_features(path):
    result = edemap.analyze(path, "texture")
    ilm, rpe = result.ilm[0], result.rpe[0]
    extract(result.scan.pixels[0], grid(ilm, rpe), ilm=ilm, rpe=rpe)


def shipped_model(path):
    edemap.analyze(path, "texture")


def compare(path, sample):
    scan = edemap.read(path)
    result = edemap.analyze(scan, "texture")
    bscan, ilm, rpe = scan.pixels[0], result.ilm[0], result.rpe[0]
    centers = grid(ilm, rpe)
    boxes = rectangles(centers, SIZE, bscan.shape, ilm, rpe)
    windows = [bscan[t:b, left:r] for t, b, left, r in np.random.default_rng(0).permutation(boxes)]
    _baseline.window_features(windows[0])
    some = windows[:sample]
    cost = timed(lambda: list(map(_baseline.window_features, some)), 1, warm_up=False)
    baseline, cpu = (seconds * len(windows) / len(some) for seconds in (cost.wall, cost.cpu))
    features = timed(lambda: extract(bscan, centers, ilm=ilm, rpe=rpe))
    maps = timed(lambda: edemap.analyze(scan, "texture"), 5)
    table(
        f"Texture engine on a {bscan.shape[1]}×{len(bscan)} DME scan, {len(windows):,} windows",
        ["what", "seconds", "CPU seconds", "times faster", "target"],
        [
            [f"baseline, scaled up from {len(some)} random windows", baseline, cpu, None, None],
            ["all 510 features", features.wall, features.cpu, baseline / features.wall, 545],
            ["edemap.analyze, shipped model", maps.wall, maps.cpu, baseline / maps.wall, 1900],
        ],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=100, help="windows that the baseline times")
    sample = parser.parse_args().sample
    wide = dme_scan(1536)
    for path in (dme_scan(512), dme_scan(768), wide):
        compare(path, sample)
    table(
        "Peak memory of the texture engine on a 1536×496 scan",
        ["what", "MB", "target"],
        [
            ["edemap.analyze, shipped model", peak_memory(shipped_model, wide), 1000],
            ["the same, then all 510 features", peak_memory(all_features, wide), 1000],
        ],
    )


if __name__ == "__main__":
    main()
