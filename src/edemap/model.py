"""The interface that both engines offer, and the file in which a model is stored.

A model file is a zip archive of `manifest.json` and ONNX graphs. Loading one runs no code.
"""

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from edemap import __version__
from edemap.edema import TYPES
from edemap.errors import ModelError
from edemap.files.drafts import draft_of
from edemap.layers import Traced

if TYPE_CHECKING:
    from edemap.prepare import Prepared

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 1 << 30
SHIPPED = Path(__file__).parent / "models"
_MANIFEST = "manifest.json"


class _Versioned(BaseModel):
    format_version: int


class Description(BaseModel):
    """What a reader of results needs to know about a model."""

    name: str
    engine: Literal["texture", "neural"]
    types: tuple[Annotated[str, Field(pattern=f"^({'|'.join(TYPES)})$")], ...]
    """The types that it assesses."""
    outlines: bool
    """Whether labels are outlines. If not, as with windows, they have no area or volume."""
    limits: tuple[str, ...] = ()
    """Known limits, a sentence each, shown in reports."""


class ModelInfo(Description):
    sha256: str


class Manifest(Description):
    format_version: int = FORMAT_VERSION
    edemap_version: str = __version__
    settings: dict[str, Any] = {}
    """The engine's own: features, preparation, thresholds."""
    data: dict[str, Any] = {}
    """What it was trained on, as counts and credit. No file names and no patient ids."""
    scores: dict[str, Any] = {}


@dataclass(frozen=True)
class ModelFile:
    manifest: Manifest
    graphs: dict[str, bytes] = field(repr=False)
    """ONNX graphs by name."""

    def to_bytes(self) -> bytes:
        """The archive. The same model always gives the same bytes."""
        entries = {_MANIFEST: self.manifest.model_dump_json(indent=1).encode()}
        entries |= {f"{name}.onnx": graph for name, graph in self.graphs.items()}
        buffer = io.BytesIO()
        # A network's weights hardly compress, and inflating them takes longer than a B-scan does.
        packing = zipfile.ZIP_STORED if self.manifest.engine == "neural" else zipfile.ZIP_DEFLATED
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in entries.items():
                archive.writestr(zipfile.ZipInfo(name), content, packing)
        return buffer.getvalue()

    def save(self, path: Path) -> None:
        with draft_of(path) as draft:
            draft.write_bytes(self.to_bytes())


def locate(model: str | Path) -> Path:
    """The file of a shipped model's name, or the path itself."""
    return SHIPPED / f"{model}.edemap" if model in ("neural", "texture") else Path(model)


def read_model(model: str | Path) -> tuple[ModelFile, ModelInfo]:
    """Read "neural", "texture" or a model file."""
    path = locate(model)
    if not path.is_file():
        raise ModelError(f"{model}: no such model; give neural, texture or a model file")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
                raise ModelError(f"{path}: larger than the 1 GiB limit for a model")
            text = archive.read(_MANIFEST)
            version = _Versioned.model_validate_json(text).format_version
            if version > FORMAT_VERSION:
                raise ModelError(
                    f"{path}: model format {version} is from a later edemap; upgrade to open it"
                )
            manifest = Manifest.model_validate_json(text)
            names = [name for name in archive.namelist() if name.endswith(".onnx")]
            graphs = {name.removesuffix(".onnx"): archive.read(name) for name in names}
    except (
        zipfile.BadZipFile,
        zlib.error,
        ValidationError,
        EOFError,
        KeyError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        raise ModelError(f"{path}: damaged, or not an edemap model file") from error
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    return ModelFile(manifest, graphs), ModelInfo(**manifest.model_dump(), sha256=sha256)


@dataclass(frozen=True, eq=False)
class Prediction(Traced):
    """A model's answer, in the grid of `Prepared.pixels`. The arrays are as in `Result`."""

    labels: np.ndarray
    confidence: dict[str, np.ndarray]
    detections: dict[str, np.ndarray]
    boundaries: dict[str, np.ndarray]
    boundaries_in_doubt: np.ndarray
    """bool per B-scan."""
    unsure: np.ndarray
    """bool per B-scan: the labels should be reviewed."""
    expected_error: np.ndarray | None = None
    findings: dict[str, np.ndarray] = field(default_factory=dict)
    """bool (B-scan, column) for those of "membrane", "hole" and "disc" that the model looks for."""
    spacing_contradicted: bool = False
    """The stated spacing does not fit the size of what the picture shows."""


class Model(Protocol):
    info: ModelInfo

    def predict(self, prepared: Prepared) -> Prediction: ...
