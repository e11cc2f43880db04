"""What only NVIDIA's GPUs and tools can do. These names import, and say so when they are used."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn

# Stored pickles look for it here.
from numba_spirv.runtime.external_streams import external_stream  # noqa: F401

_COMPILE = "use compile_spirv(pyfunc, sig) for a SPIR-V binary, or kernel.inspect_llvm()"
_LINK = "write the function in Python, with jit(device=True)"
_IPC = "send copy_to_host() of the array to the other process"
_ALLOCATE = "allocate with device_array, managed_array or pinned_array"
_SHARE = "pass an array with __sycl_usm_array_interface__ or DLPack to as_cuda_array"


def _refuse(name: str, alternative: str) -> NoReturn:
    raise NotImplementedError(
        f"{name} works only with NVIDIA GPUs, and numba-spirv compiles to SPIR-V: {alternative}"
    )


def _function(name: str, alternative: str) -> Any:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        _refuse(name, alternative)

    refuse.__name__ = refuse.__qualname__ = name
    refuse.__doc__ = f"Only for NVIDIA GPUs: {alternative}."
    return refuse


def _class(name: str, alternative: str) -> Any:
    """A class that can be subclassed and named in annotations, but has no instances."""
    refuse = _function(name, alternative)
    return type(name, (), {"__new__": refuse, "__doc__": refuse.__doc__, "__module__": __name__})


compile = _function("compile", _COMPILE)
compile_all = _function("compile_all", _COMPILE)
compile_cuda = _function("compile_cuda", _COMPILE)
compile_for_current_device = _function("compile_for_current_device", _COMPILE)
compile_ir = _function("compile_ir", _COMPILE)
compile_ptx = _function("compile_ptx", _COMPILE)
compile_ptx_for_current_device = _function("compile_ptx_for_current_device", _COMPILE)
NVVM = _class("NVVM", _COMPILE)

get_cuda_paths = _function("get_cuda_paths", _LINK)
open_cudalib = _function("open_cudalib", _LINK)
Archive = _class("Archive", _LINK)
CUSource = _class("CUSource", _LINK)
Cubin = _class("Cubin", _LINK)
Fatbin = _class("Fatbin", _LINK)
LTOIR = _class("LTOIR", _LINK)
LinkableCode = _class("LinkableCode", _LINK)
Object = _class("Object", _LINK)
PTXSource = _class("PTXSource", _LINK)

open_ipc_array = _function("open_ipc_array", _IPC)
IpcArrayHandle = _class("IpcArrayHandle", _IPC)
IpcHandle = _class("IpcHandle", _IPC)

set_memory_manager = _function("set_memory_manager", _ALLOCATE)
BaseCUDAMemoryManager = _class("BaseCUDAMemoryManager", _ALLOCATE)
GetIpcHandleMixin = _class("GetIpcHandleMixin", _IPC)
HostOnlyCUDAMemoryManager = _class("HostOnlyCUDAMemoryManager", _ALLOCATE)
MappedMemory = _class("MappedMemory", _ALLOCATE)
PinnedMemory = _class("PinnedMemory", _ALLOCATE)

from_cuda_array_interface = _function("from_cuda_array_interface", _SHARE)
launch_kernel = _function("launch_kernel", "launch with kernel[grid, block](*args)")


class Linker:
    """Links nothing. Programs make one just to ask whether link-time optimisation is on."""

    lto = False

    @classmethod
    def new(cls, *args: Any, **kwargs: Any) -> Linker:
        return cls()

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        _refuse(f"Linker.{name}", _LINK)


class _Object:
    """Refuses the use of any attribute."""

    _name: str
    _alternative: str

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        _refuse(f"{self._name}.{name}", self._alternative)


class _CudaTarget(_Object):
    """Stands for the descriptor of Numba's compiler from Python to NVVM IR."""

    _name, _alternative = "cuda_target", "extend kernels with numba.extending.overload"


class _HeapCounts(NamedTuple):
    alloc: int = 0
    free: int = 0
    mi_alloc: int = 0
    mi_free: int = 0


class _KernelAllocator(_Object):
    """Stands for the heap behind the arrays that kernels make. Ours never use one."""

    _name, _alternative = "rtsys", "use local.array or shared.array, or pass the kernel an array"

    def memsys_enable_stats(self, stream: Any = None) -> None:
        """There is nothing to count."""

    memsys_disable_stats = memsys_enable_stats

    def get_allocation_stats(self, stream: Any = None) -> _HeapCounts:
        return _HeapCounts()


cuda_target = _CudaTarget()
rtsys = _KernelAllocator()


# Programs name these in `except` clauses and warning filters. Nothing raises them.
class LinkerError(RuntimeError): ...


class NvrtcError(Exception): ...


class NvrtcCompilationError(NvrtcError): ...


class NvrtcSupportError(ImportError): ...


class NvvmError(Exception): ...


class NvvmSupportError(ImportError): ...


class NvvmWarning(Warning): ...
