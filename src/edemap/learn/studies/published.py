"""The papers' own figures, to set beside ours.

Features paper: de Moura, Vidal et al., Sensors 20(7):2004, 2020, doi 10.3390/s20072004.
Types paper: Vidal, de Moura et al., Applied Sciences 10(21):7718, 2020, doi 10.3390/app10217718.
"""

from typing import NamedTuple

from edemap.learn.classifiers import Classifier
from edemap.learn.evaluation.windows import PAPER_ACCURACY

FEATURES_PAPER = "de Moura, Vidal et al., Sensors 20(7):2004, 2020"

CYST_ACCURACY = 0.9269
CYST_CHOICE = "RBF SVM, Relief-F, 99 features"
CYST_FAMILIES = ("Gabor", "HOG", "Laws", "GLRL")
"""Those that it calls favoured."""

SIZES = (11, 15, 21, 31, 41, 51, 61)
BY_SIZE = {
    Classifier.KNN: (0.8153, 0.8348, 0.8641, 0.8847, 0.9004, 0.9087, 0.9135),
    Classifier.RBF_SVM: (0.8333, 0.8584, 0.8871, 0.9157, 0.9237, 0.9297, 0.9294),
}
"""The Features paper's Table 2."""

COUNTS = (1, 5, 10, 20, 30, 50, 70, 100)
BY_COUNT = {
    Classifier.LDA: (0.7785, 0.7933, 0.7928, 0.8292, 0.8493, 0.8811, 0.8979, 0.9163),
    Classifier.RIDGE: (0.7785, 0.7932, 0.7929, 0.8296, 0.8467, 0.8786, 0.8968, 0.9116),
    Classifier.LINEAR_SVM: (0.7688, 0.8259, 0.8292, 0.8599, 0.8816, 0.9011, 0.9045, 0.9225),
    Classifier.RBF_SVM: (0.7811, 0.8211, 0.8424, 0.8830, 0.8934, 0.9135, 0.9231, 0.9268),
    Classifier.KNN: (0.7348, 0.8331, 0.8474, 0.8836, 0.8908, 0.9069, 0.9110, 0.9175),
    Classifier.FOREST: (0.6890, 0.8623, 0.8833, 0.8895, 0.8930, 0.9053, 0.9103, 0.9118),
    Classifier.BOOSTING: (0.7718, 0.8255, 0.8482, 0.9007, 0.9057, 0.8120, 0.8145, 0.9170),
}
"""The Features paper's Table 3, as printed."""


class Final(NamedTuple):
    classifier: Classifier
    features: int
    estimated: float | None
    closest: float | None
    deviation: float | None


FINAL = {
    "CME": Final(Classifier.RBF_SVM, 32, 0.8383, PAPER_ACCURACY["CME"], 0.0367),
    "DRT": Final(Classifier.FOREST, 44, None, None, None),
    "SRD": Final(Classifier.LDA, 28, 0.9569, PAPER_ACCURACY["SRD"], 0.0202),
}
"""The Types paper's Table 2. Its DRT accuracy, against clinicians' labels, is not comparable with
one against labels that were made from thickness."""
