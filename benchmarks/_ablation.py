"""What each part of training adds to the neural engine, on held-out train patients.

python -m benchmarks._ablation LABELLED GRADED --drt labels/drt --review FILE --work DIR
"""

import argparse
import copy
from dataclasses import replace
from pathlib import Path

import torch
from joblib import Parallel, delayed

from benchmarks._augmentations import grey_background, log_display
from benchmarks._tools import table
from benchmarks.neural import Altered
from edemap.learn.dataset import NORMAL, load_dataset
from edemap.learn.evaluation import evaluate
from edemap.learn.neural.batches import Batches
from edemap.learn.neural.fitting import fit_segmenter
from edemap.learn.neural.network import Segmenter
from edemap.learn.neural.recipe import STUDENT_MIX, TEACHER_MIX, Recipe
from edemap.runtime import thread_count

REAL = {"wet": 7, "dry": 2, "healthy": 1, "graded": 2}
NO_GRAFTS = TEACHER_MIX | {"simulated": 3, "grafted": 0}
HEADER = ["training", "CME", "CME, mean", "SRD", "log", "log, mean", "grey", "NORMAL marked"]


def score(samples, model):
    clean = evaluate([s for s in samples if s.mask or s.diagnosis == NORMAL], model)
    log, grey = (
        evaluate([Altered(s, augmentation) for s in samples if s.mask], model)
        for augmentation in (log_display, grey_background)
    )
    return [
        clean["dice_pooled", "CME"].value,
        clean["dice_mean", "CME"].value,
        clean["dice_pooled", "SRD"].value,
        log["dice_pooled", "CME"].value,
        log["dice_mean", "CME"].value,
        grey["dice_pooled", "CME"].value,
        sum(scan.marked > 0 for scan in clean.scans if scan.diagnosis == NORMAL),
    ]


def fresh(**options):
    torch.manual_seed(0)
    return Segmenter(**options)


def fitted(network, batches, steps, path, **options):
    fit_segmenter(network, batches, steps, path.with_suffix(".pt"), **options)
    return network


def compare(recipe, steps):
    def train(variants, **options):
        paths = {name: recipe.work / f"variant {name}.edemap" for name in variants}
        jobs = (delayed(fitted)(*variants[name], steps, paths[name], **options) for name in paths)
        trained = Parallel(thread_count(), return_as="generator")(jobs)
        for name, network in zip(paths, trained, strict=True):
            networks[name] = network
            recipe.model_file(network, recipe.kept, {}).save(paths[name])
            yield name, *score(recipe.held_out, paths[name])

    networks, full = {}, Batches(recipe.untaught, TEACHER_MIX)
    unreviewed = replace(recipe, review=None)
    unreviewed = unreviewed.by_source(recipe.kept, unreviewed.real)
    yield from train(
        {
            "the teacher's data": (fresh(), full),
            "without grafts": (fresh(), replace(full, mix=NO_GRAFTS)),
            "without grafts or simulation": (fresh(), replace(full, mix=REAL)),
            "without augmentation": (fresh(), replace(full, augmented=False)),
            "without the review": (fresh(), replace(full, sources=full.sources | unreviewed)),
            "without levelling": (fresh(levelled=False), full),
        }
    )
    teacher = networks["the teacher's data"]
    taught = Batches(recipe.taught(recipe.kept, teacher, "variant"), STUDENT_MIX)
    longer = {"as long again": full, "as long again, self-trained": taught}
    longer = {name: (copy.deepcopy(teacher), batches) for name, batches in longer.items()}
    yield from train(longer, rate=2e-3, seed=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    for option in "--drt", "--review", "--work":
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--steps", type=int, default=2000)
    options = parser.parse_args()
    samples = [s for path in options.datasets for s in load_dataset(path, split="train")]
    options.work.mkdir(parents=True, exist_ok=True)
    recipe = Recipe(samples, options.drt, options.work, torch.device("cpu"), options.review)
    table("Pooled Dice on held-out patients", HEADER, compare(recipe, options.steps))
