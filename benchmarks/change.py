"""How well `compare` registers visits, finds real change, and notices different eyes."""

import argparse
import tempfile
from collections import Counter, defaultdict
from itertools import combinations, count
from pathlib import Path

import numpy as np

import edemap
from benchmarks._tools import table
from benchmarks._visits import moved, real_pixels, real_scan, retaken, simulated, sparser, stored
from edemap.comparison.registration.frames import Frame
from edemap.comparison.registration.frames import moved as transformed
from edemap.comparison.registration.landmarks import find_landmarks
from edemap.comparison.registration.matching import Match, register

FIRST_SEED = 9000
"""Registration was tuned on seeds below 200, and the noise limits come from 8000 on."""
PROTOCOLS = {"49 B-scans": 1, "25 B-scans": 2}
AMOUNTS = "fluid_nl", "cme_nl", "srd_nl", "drt_nl"


def later_visit(seed):
    """Most change only a little, since that is the hard case."""
    rng = np.random.default_rng([seed, 9])
    spans = (0.7, 0.85), (1.2, 1.4), (0, 0.5), (1.5, 1.8)
    return moved(rng, rng.choice([rng.uniform(*span) for span in spans], p=[0.35, 0.35, 0.2, 0.1]))


def compared(results):
    with tempfile.TemporaryDirectory() as folder:
        return edemap.compare([stored(r, Path(folder, str(n))) for n, r in enumerate(results)])


def share(calls):
    return f"{sum(calls)} of {len(calls)}"


def simulated_eyes(eyes, model, cache):
    errors, matches, calls = defaultdict(list), defaultdict(Counter), defaultdict(list)
    landmarks = defaultdict(list)
    for seed in range(FIRST_SEED, FIRST_SEED + eyes):
        takes = [simulated(seed, 49, visit, cache) for visit in (None, later_visit(seed))]
        dense = [edemap.analyze(take.scan, model) for take in takes]
        foveas = [Frame(take.scan).point(*take.fovea) for take in takes]
        for protocol, step in PROTOCOLS.items():
            results = [sparser(result, step) for result in dense]
            landmarks[protocol].append([find_landmarks(result) for result in results])
            found = compared(results)
            first, later = (visit.placement for visit in found.visits)
            matches[protocol][later.match] += 1
            carried = transformed(later.to_scan @ np.linalg.inv(first.to_scan), *foveas[0])
            error = np.hypot(*np.subtract(carried, foveas[1]))
            errors[protocol].append(error if later.match == Match.REGISTERED else np.inf)
            for name in ("cst_um", *AMOUNTS):
                before, after = (take.truth[name] for take in takes)
                if before is None or after is None or (name != "cst_um" and before < 100):
                    continue
                size = abs(after - before) / (30 if name == "cst_um" else 0.2 * before)
                change = found.changes.get(name)
                called = bool(change and change.beyond_noise[1])
                called = called and (change.since_first[1] > 0) == (after > before)
                if size >= 1:
                    calls[protocol, name, "all"].append(called)
                if 1 <= size < 1.5:
                    calls[protocol, name, "near"].append(called)
    table(
        f"{eyes} simulated eyes that swell or dry, moved by up to 1 mm and 5°",
        ["protocol", "within 60 µm", "median error, µm", "worst", "called another eye"],
        [
            (
                *(protocol, share(np.less_equal(own, 60)), float(np.median(own)), float(max(own))),
                matches[protocol][Match.DIFFERENT_EYE],
            )
            for protocol, own in errors.items()
        ],
    )
    table(
        "True changes of 30 µm, or of 20% in 100 nl or more, that are called real",
        ["protocol", "measurement", "all", "under 1.5 times that size"],
        [
            (protocol, name, *(share(calls[protocol, name, part]) for part in ("all", "near")))
            for protocol in PROTOCOLS
            for name in ("cst_um", *AMOUNTS)
        ],
    )
    return landmarks


def different_eyes(landmarks, pairs=150):
    rows = []
    for protocol, eyes in landmarks.items():
        chosen = np.random.default_rng(0).permutation(list(combinations(range(len(eyes)), 2)))
        found = [register(eyes[one][0], eyes[other][1]) for one, other in chosen[:pairs]]
        counts = Counter(each.match for each in found)
        rows.append((protocol, len(found), *map(counts.__getitem__, Match)))
    table("Pairs of different eyes", ["protocol", "pairs", *Match], rows)


def real_eye(model):
    """Takes of every third and sixth B-scan, moved by up to 0.3 mm, tilted, and with more noise."""
    pixels, rng, rows = real_pixels(), np.random.default_rng(1), []
    for step in (3, 6):
        numbers = count()

        def take(first, left, step=step, numbers=numbers):
            part = pixels[first : first + 133 : step, :, left : left + 486]
            part = retaken(part, rng, noise=8) if next(numbers) else part.copy()
            return edemap.analyze(real_scan(part, step), model)

        places = [(0, 0), (1, 10), (2, 26), (4, 20), (5, 0), (7, 15), (10, 3)]
        found = compared([take(*place) for place in places])
        shifts = [np.hypot(first * 29.82, left * 11.182) for first, left in places]
        misses = [
            np.inf if visit.placement.shift_um is None else abs(visit.placement.shift_um - shift)
            for visit, shift in list(zip(found.visits, shifts, strict=True))[1:]
        ]
        calls = {name: c.beyond_noise[1:] for name, c in found.changes.items()}
        known = [bool(call) for own in calls.values() for call in own if call is not None]
        worst = max(
            np.inf if gain is None else abs(gain)
            for gain in found.changes["cst_um"].since_first[1:]
        )
        named = " ".join(name for name, own in calls.items() if any(own))
        rows.append((29.82 * step, len(misses), float(max(misses)), worst, share(known), named))
    table(
        "The real eye, unchanged",
        [
            "µm apart",
            "later takes",
            "worst shift error, µm",
            "worst CST change, µm",
            "beyond noise",
            "",
        ],
        rows,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="neural")
    parser.add_argument("--eyes", type=int, default=40)
    parser.add_argument("--cache", help="a folder that keeps the simulated volumes between runs")
    options = parser.parse_args()
    model = edemap.load_model(options.model)
    real_eye(model)
    different_eyes(simulated_eyes(options.eyes, model, options.cache))


if __name__ == "__main__":
    main()
