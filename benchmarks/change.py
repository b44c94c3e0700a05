"""How well `compare` registers visits, finds real change, and notices different eyes."""

from collections import Counter, defaultdict
from functools import partial
from itertools import combinations

import numpy as np

import edemap
from benchmarks._tools import table
from benchmarks._visits import Takes, compared, real_pixels, real_scan, retaken, sparser
from edemap.comparison.registration.frames import RasterFrame, moved
from edemap.comparison.registration.landmarks import find_landmarks
from edemap.comparison.registration.matching import VesselMatch, register

PROTOCOLS = {"49 B-scans": 1, "25 B-scans": 2}
AMOUNTS = "fluid_nl", "cme_nl", "srd_nl", "drt_nl"


def share(calls):
    return f"{sum(calls)} of {len(calls)}"


def simulated_eyes(source):
    errors, matches, calls = defaultdict(list), defaultdict(Counter), defaultdict(list)
    landmarks, offsets = defaultdict(list), defaultdict(list)
    for seed in source.seeds:
        takes = [source.simulated(seed, kind) for kind in ("first", "changed")]
        foveas = [RasterFrame(take.result.scan).point(*take.fovea) for take in takes]
        for protocol, step in PROTOCOLS.items():
            results = [sparser(take.result, step) for take in takes]
            landmarks[protocol].append([find_landmarks(result) for result in results])
            found = compared(results)
            first, later = (visit.placement for visit in found.visits)
            matches[protocol][later.match] += 1
            carried = moved(later.to_scan @ np.linalg.inv(first.to_scan), *foveas[0])
            error = np.hypot(*np.subtract(carried, foveas[1]))
            errors[protocol].append(error if later.match == VesselMatch.REGISTERED else np.inf)
            if step == 1:
                centers = edemap.measure(results[0]).center, first.center
                for whose, center in zip(("alone", "with a second visit"), centers, strict=True):
                    at = center and RasterFrame(results[0].scan).point(center.bscan, center.column)
                    offsets[whose].append(np.hypot(*np.subtract(at, foveas[0])) if at else np.nan)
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
        f"{len(source.seeds)} simulated eyes that swell or dry, moved by up to 1 mm and 5°",
        ["protocol", "within 60 µm", "median error, µm", "worst", "called another eye"],
        [
            (
                *(protocol, share(np.less_equal(own, 60)), float(np.median(own)), float(max(own))),
                matches[protocol][VesselMatch.DIFFERENT_EYE],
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
    table(
        "The first visit's fovea",
        ["found", "within 150 µm", "not found", "worst, µm"],
        [
            (whose, share(np.less_equal(own, 150)), np.isnan(own).sum(), float(np.nanmax(own)))
            for whose, own in offsets.items()
        ],
    )
    return landmarks


def different_eyes(landmarks, pairs=100):
    rows = []
    for protocol, eyes in landmarks.items():
        chosen = np.random.default_rng(0).permutation(list(combinations(range(len(eyes)), 2)))
        found = [register(eyes[one][0], eyes[other][1]) for one, other in chosen[:pairs]]
        counts = Counter(each.match for each in found)
        rows.append((protocol, len(found), *map(counts.__getitem__, VesselMatch)))
    table("Pairs of different eyes", ["protocol", "pairs", *VesselMatch], rows)


def real_eye(source):
    """Takes of every third and sixth B-scan, moved by up to 0.3 mm, tilted, and with more noise."""
    pixels, rows = real_pixels(), []

    def take(first, left):
        part = pixels[first : first + 133 : 3, :, left : left + 486]
        return real_scan(retaken(part, np.random.default_rng(first), 8) if first else part, 3)

    places = [(0, 0), (1, 10), (2, 26), (4, 20), (5, 0), (10, 3)]
    dense = [source.analysed(f"real-moved-{at[0]}", partial(take, *at)) for at in places]
    for step in (3, 6):
        found = compared([sparser(result, step // 3) for result in dense])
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
    source = Takes(Takes.parser(__doc__).parse_args())
    real_eye(source)
    different_eyes(simulated_eyes(source))


if __name__ == "__main__":
    main()
