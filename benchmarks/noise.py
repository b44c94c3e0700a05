"""How far each measurement moves when nothing has changed, and the limits that follow from it."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog

import edemap
from benchmarks._tools import data_folder, table
from benchmarks._visits import Takes, compared, real_pixels, real_scan, retaken, sparser
from edemap.comparison.changes import out_of_view
from edemap.comparison.noise import NoiseLimits, family, powers
from edemap.errors import ReadError

BETWEEN_UM = [125.0, 250.0, 500.0]
OFFSETS = {1: [(0, 0)], 2: [(0, 0), (1, 1)], 4: [(0, 0), (2, 2)]}
"""For each protocol, as a step through the densest: the first B-scan of two takes."""
QUANTILE = 0.98
FLOORS = {"um": 10.0, "nl": 3.0, "mm3": 0.05, "mm2": 0.005, "count": 3.0}
"""By unit: no smaller change is called real, however still the takes were."""
SHOWN = (
    *(("cst_um", amount) for amount in (280, 450, 700)),
    *(("thickness_um_inner", 400), ("thickness_um_outer", 330), ("macular_volume_mm3", 10)),
    *(("fluid_nl", amount) for amount in (10, 100, 500)),
    *(("cme_nl", 100), ("srd_nl", 100), ("drt_nl", 100), ("drt_nl", 1000), ("cme_nl_1mm", 50)),
)


class Repeat(NamedTuple):
    eye: int
    """Its seed, or 0 for the real one."""
    protocol: int
    amount: float
    change: float


def repeats_of(eye, first, later, repeats):
    """Add what `compare` finds between two dense results, thinned to each protocol."""
    for protocol, (step, offsets) in enumerate(OFFSETS.items()):
        for one, other in offsets:
            found = compared([sparser(first, step, one), sparser(later, step, other)])
            placement = found.visits[1].placement
            if placement.match != "registered":
                continue
            for name, change in found.changes.items():
                if change.since_first[1] is not None and not name.endswith("_px"):
                    size = abs(change.since_first[1]) - out_of_view(name, placement.unshared_nl)
                    repeat = Repeat(eye, protocol, np.mean(change.values), max(size, 0))
                    repeats[family(name)].append(repeat)


def measured_repeats(source):
    repeats, pixels = defaultdict(list), real_pixels()

    def real(offset):
        part, rng = pixels[offset::4], np.random.default_rng(offset)
        return real_scan(retaken(part[..., 20:], rng, noise=8) if offset > 1 else part, 4)

    for pair in (0, 2), (1, 3):
        repeats_of(0, *(source.analysed(f"real-{n}", partial(real, n)) for n in pair), repeats)
    for seed in source.seeds:
        takes = (source.simulated(seed, kind).result for kind in ("first", "unchanged"))
        repeats_of(seed, *takes, repeats)
    return repeats


def real_share(model, takes=4, size=12):
    """The share by which real fluid moves under other noise and tilt.

    No real volume with edema is at hand, so sets of DME B-scans of `train` patients stand in.
    """
    listed = pd.read_csv(data_folder() / "graded" / "dataset.csv").query("split == 'train'")
    rng, amounts = np.random.default_rng(0), []
    for name in listed.query("diagnosis == 'DME'").image[:96]:
        pixels = edemap.read(data_folder() / "graded" / name).pixels
        again = (retaken(pixels[..., n * 3 :], rng, rng.uniform(2, 8)) for n in range(takes))
        with suppress(ReadError):
            amounts.append(
                [np.isin(edemap.analyze(take, model).labels, (1, 3)).sum() for take in again]
            )
    shares = []
    for _ in range(2000):
        one, other = rng.permutation(rng.choice(amounts, size, replace=False), axis=1).sum(0)[:2]
        shares.append(2 * abs(one - other) / (one + other))
    return float(np.quantile(shares, QUANTILE))


def fitted(name, repeats, share):
    """Quantile regression of the size of a change, with terms that grow as B-scans get sparser."""
    _, protocol, amount, change = np.array(repeats).T
    unit = next(word for word in name.split("_") if word in FLOORS)
    design = np.eye(len(BETWEEN_UM))[protocol.astype(int), :, None] * powers(amount).T[:, None]
    design = design.reshape(len(amount), -1)
    points, terms = design.shape
    # Errors count in proportion to the usual one, or the largest amounts alone would decide.
    weights = 1 / (FLOORS[unit] + 0.1 * amount * (unit != "um"))
    growing = (np.eye(terms) - np.eye(terms, k=3))[:-3]
    least = [FLOORS[unit], 0, share * (unit in ("nl", "mm2", "count"))] * len(BETWEEN_UM)
    solution = linprog(
        np.r_[(1 - QUANTILE) * weights @ design + 1e-6, weights],
        A_ub=sparse.block_array([[-design, -sparse.eye_array(points)], [growing, None]]),
        b_ub=np.r_[-change, np.zeros(len(growing))],
        bounds=[(low, None) for low in [*least, *[0] * points]],
    )
    found = solution.x[:terms].reshape(-1, 3)
    return [tuple(float(f"{term:.3g}") for term in row) for row in found]


def fit(repeats, share, sha256):
    terms = {name: fitted(name, own, share) for name, own in repeats.items() if len(own) >= 20}
    return NoiseLimits(model_sha256=sha256, between_um=BETWEEN_UM, terms=terms)


def held_out(repeats, share, folds=5):
    """By family and protocol: whether each change is beyond limits fitted without its eye."""
    beyond = defaultdict(list)
    for fold in range(folds):
        rest = {name: [r for r in own if r.eye % folds != fold] for name, own in repeats.items()}
        limits = fit(rest, share, "")
        for name in limits.terms:
            for eye, protocol, amount, change in repeats[name]:
                if eye % folds == fold:
                    limit = limits.limit(name, amount, BETWEEN_UM[protocol])
                    beyond[name, protocol].append(change > limit)
    return beyond


def report(repeats, share, limits):
    header = [f"{between:g} µm apart" for between in BETWEEN_UM]
    print(f"\nFluid in sets of real B-scans moves by up to {share:.1%}.")
    table(
        "Noise limits",
        ["measurement", "amount", *header],
        [
            (name, amount, *(limits.limit(name, amount, between) for between in BETWEEN_UM))
            for name, amount in SHOWN
            if name in limits.terms
        ],
    )
    beyond = held_out(repeats, share)

    def rate(names, protocol):
        calls = [call for name in names for call in beyond[name, protocol]]
        return f"{np.mean(calls):.1%} of {len(calls)}" if calls else None

    groups = {"cst_um": ["cst_um"], "fluid_nl": ["fluid_nl"], "all": list(limits.terms)}
    table(
        "Unchanged eyes called changed, by limits fitted on the other eyes",
        ["measurement", *header],
        [(title, *(rate(names, n) for n in range(len(header)))) for title, names in groups.items()],
    )


def main():
    parser = Takes.parser(__doc__)
    parser.add_argument("--write", action="store_true", help="make these the shipped limits")
    options = parser.parse_args()
    source = Takes(options)
    repeats, share = measured_repeats(source), real_share(source.model)
    limits = fit(repeats, share, source.model.info.sha256)
    report(repeats, share, limits)
    if options.write:
        write(limits)


def write(limits):
    text = re.sub(r'(?<=\]\],)|(?<="terms":\{)', "\n", limits.model_dump_json())
    Path(str(files("edemap.comparison")), "noise.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
