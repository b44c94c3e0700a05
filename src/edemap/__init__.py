"""Find, map and measure diabetic macular edema in retinal OCT."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edemap.analysis import analyze as analyze
    from edemap.analysis import load_model as load_model
    from edemap.cohort import analyze_cohort as analyze_cohort
    from edemap.comparison import Comparison as Comparison
    from edemap.comparison import compare as compare
    from edemap.comparison.study import compare_study as compare_study
    from edemap.errors import EdemapError as EdemapError
    from edemap.measurement import Measurements as Measurements
    from edemap.measurement import measure as measure
    from edemap.readers import from_array as from_array
    from edemap.readers import read as read
    from edemap.readers import read_all as read_all
    from edemap.result import Result as Result
    from edemap.review.correction import correct as correct
    from edemap.review.editing import Edit as Edit
    from edemap.review.editing import Review as Review
    from edemap.saving import save as save
    from edemap.scan import Eye as Eye
    from edemap.scan import Scan as Scan
    from edemap.scan import Spacing as Spacing
    from edemap.storage.record import read_record as read_record
    from edemap.texture.features import FEATURE_NAMES as FEATURE_NAMES
    from edemap.texture.features import texture_features as texture_features

__version__ = "0.3.0"

# ONNX Runtime sends usage data to Microsoft unless it finds this when it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Public names load on first use, which keeps `import edemap` and `edemap --help` quick.
_HOMES = {
    "Comparison": "comparison",
    "EdemapError": "errors",
    "Eye": "scan",
    "FEATURE_NAMES": "texture.features",
    "Measurements": "measurement",
    "Result": "result",
    "Edit": "review.editing",
    "Review": "review.editing",
    "Scan": "scan",
    "Spacing": "scan",
    "analyze": "analysis",
    "analyze_cohort": "cohort",
    "compare": "comparison",
    "compare_study": "comparison.study",
    "correct": "review.correction",
    "from_array": "readers",
    "load_model": "analysis",
    "measure": "measurement",
    "read": "readers",
    "read_all": "readers",
    "read_record": "storage.record",
    "save": "saving",
    "texture_features": "texture.features",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'edemap' has no attribute {name!r}")
    return getattr(import_module(f"edemap.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
