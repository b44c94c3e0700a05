import numpy as np
import pytest

from edemap.edema import LABELS
from edemap.model import ModelInfo
from edemap.result import Result


@pytest.fixture
def result_of():
    """Makes a Result from a scan and its labels, with flat boundaries."""

    def make(scan, labels, types=tuple(LABELS), **fields):
        bscans, rows, columns = scan.pixels.shape
        detections = {kind: labels == LABELS[kind] for kind in types}
        return Result(
            scan=scan,
            model=ModelInfo(name="m", engine="neural", types=types, outlines=True, sha256="0" * 64),
            labels=labels,
            confidence={kind: found * np.float32(0.7) for kind, found in detections.items()},
            detections=detections,
            boundaries={
                "ILM": np.full((bscans, columns), 1, np.float32),
                "BM": np.full((bscans, columns), rows - 2, np.float32),
            },
            panel=(slice(0, rows), slice(0, columns)),
            flags=((),) * bscans,
            **fields,
        )

    return make
