"""The modules of `cupy` and `cupyx`, and where each of their names comes from."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

import dpnp
import numpy as np

from numba_spirv import errors
from numba_spirv.compat.cuda import toolkit
from numba_spirv.compat.cupy import cuda, routines
from numba_spirv.compat.cupy.arrays import adapt, ndarray, unwrap, wrap

#: Programs test it to choose features.
_NOMINAL_VERSION = "13.6.0"
#: CuPy takes these from NumPy as they are.
_FROM_NUMPY = """
    errstate generic get_printoptions half index_exp isscalar longdouble min_scalar_type ndindex
    printoptions promote_types s_ set_printoptions uint ulong long
"""
_LACKED = "is missing, since dpnp serves CuPy here and lacks it"
_KERNEL = "write it in Python, with numba.cuda.jit"
_ALLOCATE = (
    "dpnp allocates by itself, so leave it out; numba.cuda.managed_array gives shared memory"
)
_PINNED = "use numba.cuda.pinned_array"


class _Missing(AttributeError, NotImplementedError):
    """`hasattr` expects the first base."""


class _Module(ModuleType):
    """Has `names`, and then those of a module of dpnp's, each adapted at its first use."""

    def __init__(self, name: str, source: Any = None, /, **names: Any) -> None:
        super().__init__(name, f"Stands for CuPy's {name}, through dpnp.")
        vars(self).update(names)
        self.__spec__ = ModuleSpec(name, None, is_package=True)
        self.__path__ = []
        self._source = source
        offered = [*names, *(dir(source) if source else ())]
        self.__all__ = sorted({n for n in offered if n[0] != "_" and self._offers(n, names)})

    def _offers(self, name: str, own: Any) -> bool:
        return name in own or not inspect.ismodule(getattr(self._source, name))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in (
            "__array_api_version__",
            "__array_namespace_info__",
        ):
            raise AttributeError(name)
        if not hasattr(self._source, name) or not self._offers(name, ()):
            advice = f"apply NumPy or SciPy to cupy.asnumpy(array), or {_KERNEL}"
            if self.__name__.startswith("cupy.cuda"):
                advice = "use the devices, streams and arrays of numba.cuda"
            raise _Missing(f"{self.__name__}.{name} {_LACKED}: {advice}")
        value = vars(self)[name] = self._adapt(getattr(self._source, name), name)
        return value

    def _adapt(self, value: Any, name: str) -> Any:
        if name in ("mgrid", "ogrid"):
            return _Grid(value)
        if not callable(value) or isinstance(value, type):
            return value
        if self._source is dpnp.random:
            return routines.with_dtype(value, name)
        function: Any = adapt(value, self.__name__, name)
        if hasattr(value, "nin"):
            function.nin, function.nout = value.nin, value.nout
            for method in ("outer", "reduce", "accumulate", "reduceat", "at"):
                setattr(function, method, _ufunc_method(value, name, method))
        return function

    def __dir__(self) -> list[str]:
        return self.__all__

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)


def _ufunc_method(ufunc: Any, name: str, method: str) -> Any:
    if hasattr(ufunc, method):
        return adapt(getattr(ufunc, method), "cupy", f"{name}.{method}")
    return _refused(f"{name}.{method}", f"use sum, cumsum, max and the like, or {_KERNEL}")


class _Grid:
    def __init__(self, grid: Any) -> None:
        self._grid = grid

    def __getitem__(self, key: Any) -> Any:
        return wrap(self._grid(sycl_queue=cuda.dpnp_queue())[unwrap(key)])


class _RandomState:
    """A generator of its own, with the distributions that dpnp's has."""

    def __init__(self, seed: Any = None) -> None:
        self.seed(seed)

    def seed(self, seed: Any = None) -> None:
        self._state = dpnp.random.RandomState(seed, sycl_queue=cuda.dpnp_queue())

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        if not hasattr(self._state, name):
            raise _Missing(f"dpnp's RandomState has no {name}: use cupy.random.{name}")
        return routines.with_dtype(getattr(self._state, name), name)


def _refused(name: str, alternative: str) -> type:
    """It can be imported, subclassed and named in annotations, but not called."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            f"cupy.{name} needs NVIDIA's CuPy, and dpnp lacks it: {alternative}"
        )

    return type(name, (), {"__new__": refuse, "__module__": "cupy"})


def _all_refused(names: str, alternative: str, prefix: str = "") -> dict[str, type]:
    return {name: _refused(prefix + name, alternative) for name in names.split()}


def _taken(source: Any, names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names.split()}


def _adapted(source: Any, names: str) -> dict[str, Any]:
    return {name: adapt(value, "cupy", name) for name, value in _taken(source, names).items()}


def _cuda_version() -> int:
    major, minor = toolkit.get_version()
    return 1000 * major + 10 * minor


cupy_cuda_device = _Module("cupy.cuda.device", **_taken(cuda, "Device get_device_id"))
_STREAMS = _taken(cuda, "Event ExternalStream Stream get_current_stream get_elapsed_time")
cupy_cuda_stream = _Module("cupy.cuda.stream", **_STREAMS)
_MEMORY = _all_refused(
    """MemoryPool MemoryAsyncPool MemoryPointer Memory UnownedMemory alloc get_allocator
    malloc_async malloc_managed set_allocator using_allocator""",
    _ALLOCATE,
    "cuda.",
)
_OUT_OF_MEMORY = dpnp.exceptions.USMAllocationError
cupy_cuda_memory = _Module("cupy.cuda.memory", OutOfMemoryError=_OUT_OF_MEMORY, **_MEMORY)
cupy_cuda_runtime = _Module(
    "cupy.cuda.runtime",
    CUDARuntimeError=errors.CudaDriverError,
    getDevice=cuda.get_device_id,
    runtimeGetVersion=_cuda_version,
    driverGetVersion=_cuda_version,
    is_hip=False,
    **_taken(cuda, "deviceSynchronize getDeviceCount getDeviceProperties memGetInfo setDevice"),
)
cupy_cuda = _Module(
    "cupy.cuda",
    device=cupy_cuda_device,
    driver=_Module("cupy.cuda.driver", CUDADriverError=errors.CudaDriverError),
    memory=cupy_cuda_memory,
    runtime=cupy_cuda_runtime,
    stream=cupy_cuda_stream,
    **_taken(cuda, "Device get_device_id is_available"),
    **_STREAMS,
    **_MEMORY,
    **_all_refused(
        "PinnedMemoryPool alloc_pinned_memory set_pinned_memory_allocator", _PINNED, "cuda."
    ),
)
cupy_fft = _Module("cupy.fft", dpnp.fft)
cupy_linalg = _Module("cupy.linalg", dpnp.linalg)
cupy_random = _Module(
    "cupy.random",
    dpnp.random,
    RandomState=_RandomState,
    **_all_refused("Generator default_rng", "use cupy.random.RandomState", "random."),
    **_all_refused("choice", "index with randint or permutation", "random."),
)
_ASSERTIONS = "assert_allclose assert_array_almost_equal assert_array_equal assert_array_less"
cupy_testing = _Module(
    "cupy.testing",
    **{name: routines.on_host(check) for name, check in _taken(np.testing, _ASSERTIONS).items()},
)
_POOL, _PINNED_POOL = cuda.DefaultMemoryPool(), cuda.DefaultPinnedMemoryPool()
cupy = _Module(
    "cupy",
    dpnp,
    __version__=_NOMINAL_VERSION,
    cuda=cupy_cuda,
    fft=cupy_fft,
    linalg=cupy_linalg,
    random=cupy_random,
    testing=cupy_testing,
    ndarray=ndarray,
    float_=np.float64,
    complex_=np.complex128,
    is_available=cuda.is_available,
    get_default_memory_pool=lambda: _POOL,
    get_default_pinned_memory_pool=lambda: _PINNED_POOL,
    **_taken(np, _FROM_NUMPY),
    **_taken(routines, "asnumpy get_array_module"),
    **_adapted(routines, "arange interp linspace percentile quantile"),
    **_all_refused("RawKernel RawModule", _KERNEL),
    **_all_refused("ElementwiseKernel fuse vectorize", "use numba.vectorize(target='cuda')"),
    **_all_refused("ReductionKernel", "use numba.cuda.reduce"),
)

cupyx_scipy_linalg = _Module("cupyx.scipy.linalg", dpnp.scipy.linalg)
cupyx_scipy_special = _Module("cupyx.scipy.special", dpnp.scipy.special)
cupyx_scipy = _Module("cupyx.scipy", linalg=cupyx_scipy_linalg, special=cupyx_scipy_special)
cupyx = _Module("cupyx", scipy=cupyx_scipy)


def __getattr__(name: str) -> NoReturn:
    """The import hook asks here for the modules that dpnp has nothing for."""
    if not name.startswith("cupyx_scipy_"):
        raise AttributeError(name)
    module = name.replace("_", ".")
    advice = f"apply {module.removeprefix('cupyx.')} to cupy.asnumpy(array), or {_KERNEL}"
    raise ModuleNotFoundError(f"{module} {_LACKED}: {advice}", name=module)
