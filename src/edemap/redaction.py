"""The pixels of a result that may be shown, exported or stored. The rest may name the patient."""

from weakref import WeakKeyDictionary

import cv2
import numpy as np

from edemap.prepare.writing import without_writing
from edemap.result import Result

_BLURRED_SIZE = 24
_DONE: WeakKeyDictionary[Result, np.ndarray] = WeakKeyDictionary()


def redacted(result: Result) -> np.ndarray:
    """The panel of each B-scan, without writing and without pictures that show no retina.

    Such a picture could be a report or a letter. In a stack it is black, and alone it is blurred
    past reading. The array is read-only, and is made once for a result.
    """
    if result not in _DONE:
        _DONE[result] = _redact(result)
    return _DONE[result]


def _redact(result: Result) -> np.ndarray:
    rows, columns = result.panel
    pixels = source = result.scan.pixels[:, rows, columns]
    ilm, rpe = (line[:, columns] - (rows.start or 0) for line in (result.ilm, result.rpe))
    for index, image in enumerate(source):
        if np.isfinite(rpe[index] - ilm[index]).any():
            shown = without_writing(image, ilm[index], rpe[index])
        else:
            shown = np.zeros_like(image) if len(source) > 1 else _blurred(image)
        if shown is not image:
            pixels = source.copy() if pixels is source else pixels
            pixels[index] = shown
    pixels.flags.writeable = False
    return pixels


def _blurred(image: np.ndarray) -> np.ndarray:
    coarse = cv2.resize(image, (_BLURRED_SIZE, _BLURRED_SIZE), interpolation=cv2.INTER_AREA)
    return cv2.resize(coarse, image.shape[::-1], interpolation=cv2.INTER_CUBIC)
