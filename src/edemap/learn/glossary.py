"""The terms that evaluation and study pages use, for a reader who has only the page."""

import re

from edemap.edema import FULL_NAMES

_TERMS = {
    "B-scan": "one cross-section of the retina, by optical coherence tomography (OCT)",
    "DME": "diabetic macular edema",
    "CME": f"{FULL_NAMES['CME']}: walled pockets of fluid in the retina, drawn in blue",
    "DRT": f"{FULL_NAMES['DRT']}: spongy, swollen tissue with no border, drawn in red",
    "SRD": f"{FULL_NAMES['SRD']}: fluid between the retina and the layer under it, drawn in green",
    "CNV": "choroidal neovascularisation, which can also bring fluid",
    "drusen": "deposits under the retina, which are not edema",
    "NORMAL": "the diagnosis of a healthy eye, in which every mark is false",
    "mask": "the dataset’s own labels for one B-scan, which scores take as the truth",
    "doubtful": "a pixel that the mask leaves undecided",
    "split": "a part of the dataset: models learn from train, and are scored on test",
    "ungradable": "a picture in which the model found no retina",
    "unsure": "the model’s own flag that a scan should be reviewed",
    "expected error": "the area that the model itself expects to have got wrong",
    "clean-up": "dropping marks that are small, faint or in the wrong layer, to give final labels",
    "Dice": "twice the pixels that mask and model share, over the sum of both; 1 is a full match",
    "sensitivity": "the share of what has the type that is marked with it",
    "specificity": "the share of what lacks the type that is not marked with it",
    "AUC": "the chance that a positive scan outranks a negative one; 0.5 is chance",
    "calibration error": "the mean gap between stated confidence and the share that is right",
    "window": "a square of 61 pixels a side, unless stated, that is centred in the retina",
    "accuracy": "balanced: the mean of the shares of positive and of negative windows that are "
    "right, so that 0.5 is chance",
    "fold": "one turn of cross-validation: a part of the data is tested, and the rest teaches",
    "held out, held-out": "kept from all learning and choosing, to be tested once",
    "low, high": "the ends of a 95% interval, from resampling patients",
    "deviation": "the standard deviation of accuracy between folds",
    "flattered by": "the accuracy that the paper’s way of splitting adds to that by patient",
    "agreement": "a score against masks that may be a model’s, and not a clinician’s",
    "feature": "one number that describes a window’s greys or texture; a family is a set of them",
    "selector, forward selection, Relief-F, trace ratio, extra trees": "ways to rank features by "
    "how well they part the classes",
    "kNN": "k nearest neighbours, a classifier",
    "LDA": "linear discriminant analysis, a classifier",
    "SVM": "support vector machine, a classifier; RBF is its radial basis function kernel",
    "ensemble": "a classifier made of many trees: random forest, or gradient boosting",
    "GIBS": "global intensity-based statistics of a window",
    "AIS": "axis intensity statistics: how greys vary along rows and columns",
    "Eigenvalues": "the eigenvalues of a window’s pixels, and their ratios",
    "LESH": "local energy-based shape histogram",
    "GLCM": "grey-level co-occurrence matrix",
    "GLRL": "grey-level run lengths",
    "HOG": "histogram of oriented gradients",
    "LBP": "local binary patterns",
    "Gabor, Laws": "responses to two banks of texture filters",
    "Fractal": "the fractal dimension of a window’s greys",
}


def terms_in(text: str) -> dict[str, str]:
    """The terms that occur in a text, in alphabetical order, with their meanings."""
    used = (t for t in _TERMS if re.search(rf"\b({t.replace(', ', '|')})s?\b", text, re.IGNORECASE))
    return {term: _TERMS[term] for term in sorted(used, key=str.lower)}
