"""The public interface: numba.cuda's names, for Intel GPUs. `numba_spirv.cuda` is this module."""

from typing import Any

from numba.core import config

from numba_spirv import language
from numba_spirv.compat import finder as _finder
from numba_spirv.compat import tree as _tree
from numba_spirv.dispatch.decorator import jit
from numba_spirv.dispatch.hints import In, InOut, Out
from numba_spirv.errors import (
    CompileError,
    CudaAPIError,
    CudaDriverError,
    CudaSupportError,
    DemotionWarning,
    ForeignMemoryError,
    LaunchError,
    OutOfMemoryError,
)
from numba_spirv.language import *  # noqa: F403
from numba_spirv.runtime.arrays import DeviceNDArray, DeviceRecord
from numba_spirv.runtime.context import current_context
from numba_spirv.runtime.creation import (
    as_cuda_array,
    device_array,
    device_array_like,
    is_cuda_array,
    to_device,
)
from numba_spirv.runtime.host_arrays import (
    managed_array,
    mapped,
    mapped_array,
    mapped_array_like,
    pinned,
    pinned_array,
    pinned_array_like,
)
from numba_spirv.runtime.management import (
    close,
    defer_cleanup,
    detect,
    get_current_device,
    gpus,
    is_available,
    is_float16_supported,
    list_devices,
    profile_start,
    profile_stop,
    profiling,
    require_context,
    select_device,
    synchronize,
)
from numba_spirv.runtime.streams import (
    default_stream,
    event,
    event_elapsed_time,
    legacy_default_stream,
    per_thread_default_stream,
    stream,
)

__all__ = [
    "CompileError", "CudaAPIError", "CudaDriverError", "CudaSupportError", "DemotionWarning",
    "DeviceNDArray", "DeviceRecord", "ForeignMemoryError", "In", "InOut", "LaunchError", "Out",
    "OutOfMemoryError", "as_cuda_array", "close", "compile_spirv", "config", "current_context",
    "default_stream", "defer_cleanup", "detect", "device_array", "device_array_like", "event",
    "event_elapsed_time", "get_current_device", "gpus", "is_available", "is_cuda_array",
    "is_float16_supported", "jit", "legacy_default_stream", "list_devices", "managed_array",
    "mapped", "mapped_array", "mapped_array_like", "per_thread_default_stream", "pinned",
    "pinned_array", "pinned_array_like", "profile_start", "profile_stop", "profiling",
    "require_context", "select_device", "stream", "synchronize", "to_device",
]  # fmt: skip
__all__ += language.__all__
# These are imported at their first use.
__all__ += ["Reduce", "compile_mlir", "guvectorize", "reduce", "vectorize"]  # noqa: F405

# As a package, this module has numba.cuda's submodules: `from numba_spirv.cuda.random import ...`.
__path__: list[str] = []
_finder.serve("numba_spirv.cuda")
_finder.serve(__name__)


def __getattr__(name: str) -> Any:
    """The names that are slow to import or seldom used. `compat/tree.py` lists them."""
    value = globals()[name] = _tree.look_up("", name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_tree.names_in("")})


def compile_spirv(pyfunc: Any, sig: Any, target: Any = None) -> tuple[bytes, Any]:
    """Compile a kernel with no device. Returns its SPIR-V binary and its return type."""
    # Importing the compiler loads MLIR.
    from numba_spirv import compiler

    return compiler.compile_spirv(pyfunc, sig, target)
