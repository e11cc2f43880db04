"""dpctl, loaded on first use, and the parts of its C interface that we call through ctypes.

The C interface takes plain addresses, so a launch or a copy builds no Python object for each
argument. It reports a failure by returning null.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
import time
import weakref
from ctypes import c_bool, c_int, c_size_t, c_uint8, c_uint64, c_void_p
from enum import IntEnum
from typing import Any

from numba_spirv.errors import CudaAPIError, CudaDriverError, CudaSupportError
from numba_spirv.runtime.driver import discovery, level_zero


class ArgumentType(IntEnum):
    """Members of `DPCTLKernelArgType`."""

    UINT8 = 1
    UINT16 = 3
    UINT32 = 5
    UINT64 = 7
    POINTER = 10
    WORK_GROUP_MEMORY = 12


class MemoryKind(IntEnum):
    """`DPCTLSyclUSMType`."""

    UNKNOWN = 0
    DEVICE = 1
    SHARED = 2
    HOST = 3


_QUERY_FAILED, _COMPLETE = 0, 3
_LEVEL_ZERO_BACKEND = 2
_POLL_SECONDS = 1e-4
#: One status that is not complete after a wait does not prove that the device is lost.
_LOOKS_AFTER_A_WAIT = 100
_P = c_void_p
_PROTOTYPES: dict[str, tuple[Any, list[Any] | None]] = {
    # Launchers pass arguments that are converted already.
    "DPCTLQueue_SubmitNDRange": (_P, None),
    "DPCTLQueue_Memcpy": (_P, [_P, _P, _P, c_size_t]),
    "DPCTLQueue_MemcpyWithEvents": (_P, [_P, _P, _P, c_size_t, _P, c_size_t]),
    "DPCTLQueue_Memset": (_P, [_P, _P, c_uint8, c_size_t]),
    "DPCTLQueue_SubmitBarrierForEvents": (_P, [_P, _P, c_size_t]),
    "DPCTLQueue_SubmitBarrier": (_P, [_P]),
    "DPCTLQueue_Wait": (None, [_P]),
    "DPCTLEvent_Wait": (None, [_P]),
    "DPCTLEvent_Copy": (_P, [_P]),
    "DPCTLEvent_Delete": (None, [_P]),
    "DPCTLEvent_GetCommandExecutionStatus": (c_int, [_P]),
    "DPCTLEvent_GetProfilingInfoSubmit": (c_uint64, [_P]),
    "DPCTLEvent_GetProfilingInfoStart": (c_uint64, [_P]),
    "DPCTLEvent_GetProfilingInfoEnd": (c_uint64, [_P]),
    "DPCTLaligned_alloc_device": (_P, [c_size_t, c_size_t, _P]),
    "DPCTLaligned_alloc_shared": (_P, [c_size_t, c_size_t, _P]),
    "DPCTLaligned_alloc_host": (_P, [c_size_t, c_size_t, _P]),
    "DPCTLfree_with_context": (None, [_P, _P]),
    "DPCTLUSM_GetPointerType": (c_int, [_P, _P]),
    "DPCTLUSM_GetPointerDevice": (_P, [_P, _P]),
    "DPCTLDevice_AreEq": (c_bool, [_P, _P]),
    "DPCTLDevice_Delete": (None, [_P]),
}


class _Process:
    """Whether this process may call the driver."""

    started = False
    #: Set in the child of a fork. The driver's threads are gone, so any call could hang.
    forked = False
    #: The host tasks of ours that are holding back a queue.
    gates = 0
    is_exiting = False


process = _Process()
#: The objects that own queues and kernels, whose destructors wait for work in flight.
owners: weakref.WeakSet[object] = weakref.WeakSet()


def _before_fork() -> None:
    """Notice a driver that dpnp or dpctl started: SYCL loads its adapters at the first query."""
    if process.started or "dpctl" not in sys.modules:
        return
    for adapter in ("opencl", "level_zero", "level_zero_v2"):
        with contextlib.suppress(OSError):
            ctypes.CDLL(f"libur_adapter_{adapter}.so.0", os.RTLD_NOLOAD)
            process.started = True


def _after_fork() -> None:
    if process.started and not process.forked:
        process.forked = True
        for owner in owners:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))
        _skip_driver_shutdown()


def _skip_driver_shutdown() -> None:
    """End the process once Python has: the driver's destructor would wait for its lost threads."""
    libc = ctypes.CDLL(None)
    # Exit handlers run last first, and those of `on_exit` are given the status.
    libc.on_exit(libc["_exit"], None)
    libc["__cxa_atexit"](libc.fflush, None, None)


os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


def refuse_after_fork() -> None:
    """Raise in a process that was forked from one that had used a device."""
    if process.forked:
        raise CudaDriverError(
            "CUDA initialized before forking: a device's driver does not survive fork(). Start "
            "workers with multiprocessing.get_context('spawn'), or fork before using the device."
        )


@functools.cache
def dpctl() -> Any:
    """The dpctl package."""
    level_zero.adapt_to_loader()
    try:
        discovery.load_loader_dependencies()
        import dpctl as package
        import dpctl.memory
        import dpctl.program
        import dpctl.utils
    except (ImportError, OSError) as error:
        raise CudaSupportError(f"dpctl cannot be loaded ({error}): pip install dpctl") from error
    return package


@functools.cache
def api() -> Any:
    """libDPCTLSyclInterface. Its calls release the GIL."""
    folder = os.path.dirname(dpctl().__file__)
    library = ctypes.CDLL(os.path.join(folder, "libDPCTLSyclInterface.so"))
    for name, (result, parameters) in _PROTOTYPES.items():
        function = getattr(library, name)
        function.restype = result
        if parameters is not None:
            function.argtypes = parameters
    return library


#: For each class of dpctl, its `getNative` in libsycl, and what undoes the retain in that call.
_NATIVE = {
    "SyclDevice": ("_ZNK4sycl3_V16device9getNativeEv", None),
    "SyclContext": ("_ZNK4sycl3_V17context9getNativeEv", "clReleaseContext"),
    "SyclQueue": ("_ZNK4sycl3_V15queue9getNativeERi", "clReleaseCommandQueue"),
}


def native(wrapper: Any) -> int:
    """The driver's handle of a dpctl device, or context, or of an OpenCL queue, which owns it."""
    symbol, release = _NATIVE[type(wrapper).__name__]
    handle = _method(symbol)(c_void_p(wrapper.addressof_ref()), ctypes.byref(c_int()))
    device = wrapper.get_devices()[0] if hasattr(wrapper, "get_devices") else None
    if release and (device or wrapper.sycl_device).backend.name == "opencl":
        ctypes.CDLL("libOpenCL.so.1")[release](c_void_p(handle))
    return handle


@functools.cache
def _method(symbol: str) -> Any:
    """A function of libsycl that dpctl does not wrap."""
    function = api()[symbol]
    function.restype = c_void_p
    return function


def wrap_level_zero_event(event: c_void_p, context: int) -> int:
    """A new `DPCTLSyclEventRef` for an event that stays its caller's."""
    # A `sycl::event` is a shared pointer, which C++ returns in a place that the caller gives.
    place = _method("_Znwm")(c_size_t(16))
    make_event = _method("_ZN4sycl3_V16detail10make_eventEmRKNS0_7contextEbNS0_7backendE")
    make_event(c_void_p(place), event, c_void_p(context), True, _LEVEL_ZERO_BACKEND)
    return place


def refusal(what: str) -> CudaAPIError:
    """The error for a command that the driver would not take."""
    return CudaAPIError(
        CudaAPIError.LAUNCH_FAILED,
        f"the driver refused {what}. Set DPCTL_VERBOSITY=error to see its reason.",
    )


def _device_lost() -> CudaAPIError:
    return CudaAPIError(
        CudaAPIError.LAUNCH_FAILED,
        "the device was lost, with its work and its arrays. The system resets a GPU when a kernel "
        "accesses a bad address (NUMBA_SPIRV_BOUNDSCHECK=1 finds it) or runs for longer than the "
        "watchdog allows: see dmesg. Only a new process can use the device again.",
    )


class Marker:
    """A `sycl::event`: it completes when the command that returned it has."""

    __slots__ = ("_api", "_process", "handle")

    def __init__(self, handle: int | None) -> None:
        # Held here because module globals may be gone when the finaliser runs.
        self._api, self._process = api(), process
        self.handle = handle
        if not handle:
            raise refusal("a command")

    def __del__(self) -> None:
        # Ctrl-C can cut `__init__` short.
        if getattr(self, "handle", None) and not self._process.forked:
            self._api.DPCTLEvent_Delete(self.handle)

    def wait(self, polls: bool = False) -> None:
        refuse_after_fork()
        # A thread that waits in SYCL for a held command keeps all others from submitting.
        while (polls or process.gates) and not self.is_complete():
            time.sleep(_POLL_SECONDS)
        # dpctl swallows the driver's error, but a command that was lost never completes.
        for _ in range(_LOOKS_AFTER_A_WAIT):
            self._api.DPCTLEvent_Wait(self.handle)
            if self.is_complete():
                return
            time.sleep(_POLL_SECONDS)
        raise _device_lost()

    def is_complete(self) -> bool:
        refuse_after_fork()
        status = self._api.DPCTLEvent_GetCommandExecutionStatus(self.handle)
        if status == _QUERY_FAILED:
            raise _device_lost()
        return status == _COMPLETE

    def native(self) -> int:
        """The Level Zero event of a command that has reached the driver."""
        return _method("_ZNK4sycl3_V15event9getNativeEv")(c_void_p(self.handle))

    def submit_nanoseconds(self) -> int:
        return self._api.DPCTLEvent_GetProfilingInfoSubmit(self.handle)

    def start_nanoseconds(self) -> int:
        return self._api.DPCTLEvent_GetProfilingInfoStart(self.handle)

    def end_nanoseconds(self) -> int:
        """The device's clock when the command ended. Only profiling queues record it."""
        if nanoseconds := self._api.DPCTLEvent_GetProfilingInfoEnd(self.handle):
            return nanoseconds
        raise refusal("to tell the time of an event")
