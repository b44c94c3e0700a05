"""Where and on how many cores the work runs: ONNX Runtime sessions and compiled loops."""

import os
import sys
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from edemap.errors import ModelError, UsageError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_GPU_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    GPU = "gpu"


def thread_count() -> int:
    """Threads that this process may use: `OMP_NUM_THREADS` if set, else all of its cores."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit) > 0:
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_graph(
    graph: bytes, device: Device = Device.CPU, threads: int | None = None
) -> InferenceSession:
    """An ONNX Runtime session for a serialised graph."""
    import onnxruntime

    gpus = [name for name in _GPU_PROVIDERS if name in onnxruntime.get_available_providers()]
    if device == Device.GPU and not gpus:
        raise UsageError("ONNX Runtime offers no GPU here; install onnxruntime-gpu or use the CPU")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or thread_count()
    options.log_severity_level = 4
    # Spinning threads would take cores from the steps that run between inferences.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [*(gpus if device != Device.CPU else []), "CPUExecutionProvider"]
    try:
        return onnxruntime.InferenceSession(graph, options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise ModelError("the model file is damaged: one of its graphs does not load") from error


def import_numba_alone() -> None:
    """Numba imports much of SciPy to learn if `np.convolve` may use BLAS. No loop here uses it."""
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        try:
            import numba.np.arraymath  # noqa: F401
        finally:
            del sys.modules[blas]


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` that frees the GIL, and caches on disk wherever there is a place to write."""
    import numba

    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # A read-only install with no writable home.
            return numba.njit(nogil=True, **options)(function)

    return compile_lazily
