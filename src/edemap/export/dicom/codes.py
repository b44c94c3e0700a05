"""Coded terms of the DICOM exports. Those that the standard lacks are in edemap's own scheme."""

from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from edemap.edema import FULL_NAMES
from edemap.scan import Eye

_SCHEME = "99EDEMAP"
SCHEMES = [CodingSchemeIdentificationItem(_SCHEME, name="edemap")]
SIDES = {Eye.OD: codes.SCT.Right, Eye.OS: codes.SCT.Left}


def own_code(value: str, meaning: str) -> Code:
    return Code(value, _SCHEME, meaning)


def type_code(kind: str) -> Code:
    return own_code(kind, FULL_NAMES[kind].capitalize())
