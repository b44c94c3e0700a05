"""The recipe's networks as a model file."""

from edemap.edema import TYPES
from edemap.learn.dataset import Sample
from edemap.learn.neural.data.batches import Batches
from edemap.learn.neural.graphs import to_int8, to_onnx
from edemap.learn.neural.network import Segmenter
from edemap.learn.neural.shipped.recipe import Recipe
from edemap.learn.neural.shipped.sources import Verdicts, reviewed, working_shape
from edemap.learn.neural.shipped.validation import cross_validate, fit_calibration
from edemap.learn.neural.verification import runnable
from edemap.model import Manifest, Model, ModelFile
from edemap.neural.settings import NeuralSettings

LIMITS = (
    "Trained on Spectralis B-scans and on simulations. Not validated on edema from other devices.",
    "Layers, DRT, membranes and holes were learnt from simulations and model-labelled scans, "
    "not from a clinician's outlines.",
    "SRD was learnt from few patients, most with neovascular AMD. It marks fluid, not its cause.",
)
CREDIT = (
    "Scans: Kermany, Zhang and Goldbaum (Mendeley Data rscbjbr9sj). Outlines of CME, SRD, drusen "
    "and lamellar holes: E. A. Koshaev (2025). All other labels are model-labelled or simulated."
)


def finished(recipe: Recipe) -> ModelFile:
    """The final network, with the calibration and the cross-validated scores of the folds'."""
    folds = [packed(recipe, network) for network in recipe.folds]
    masked = [sample for sample in recipe.samples if sample.mask]

    def unseen_by(samples: list[Sample], **settings: object) -> dict[Sample, Model]:
        models = [runnable(file, **settings) for file in folds]
        return {sample: models[recipe.fold_of[sample]] for sample in samples}

    agreed = [s for s in masked if not recipe.verdicts.get(s.image.stem, Verdicts()).overrules]
    calibration = fit_calibration(unseen_by(agreed))
    file = packed(recipe, recipe.final)
    file.manifest.settings["calibration"] = calibration
    file.manifest.scores["method"] = "cross-validated over the train patients, before distilling"
    for name, samples in ("all masks", masked), ("masks that the review left alone", agreed):
        scores = cross_validate(unseen_by(samples, calibration=calibration))
        file.manifest.scores[name] = {
            f"{s.metric} {s.of}": round(s.value, 3) for s in scores if s.value is not None
        }
    return file


def packed(recipe: Recipe, segmenter: Segmenter) -> ModelFile:
    settings = NeuralSettings(widths=segmenter.widths, levelled=True, layered=True, peak_from=0.5)
    samples = recipe.samples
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
            "simulations": recipe.simulations,
            "credit": CREDIT,
        },
    )
    some = [reviewed(sample, Verdicts()) for sample in samples[:: 1 + len(samples) // 40]]
    ranges = Batches(
        {"real": [k.example(working_shape(k.innermost.shape)) for k in some]}, {"real": 1}
    )
    graphs = {"scout": to_onnx(recipe.scout), "segmenter": to_int8(segmenter, ranges)}
    return ModelFile(manifest, graphs)
