"""A SPIR-V kernel built for a device."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from numba_spirv.errors import CudaAPIError
from numba_spirv.runtime import profiler, sycl

if TYPE_CHECKING:
    from numba_spirv.runtime.context import Context
    from numba_spirv.runtime.device import Device

_LARGE_BUFFER_OPTIONS = {
    "level_zero": "-ze-opt-greater-than-4GB-buffer-required",
    "opencl": "-cl-intel-greater-than-4GB-buffer-required",
}


def build_options(device: Device) -> str:
    """Intel's GPU compiler addresses a buffer with 32 bits unless it is told otherwise.

    Every kernel gets the option, since a small array may be the far end of a large allocation.
    """
    gpu = device.sycl_device
    if gpu.is_gpu and gpu.max_mem_alloc_size > 2**32:
        return _LARGE_BUFFER_OPTIONS[device.backend]
    return ""


class Program:
    """One entry point of a SPIR-V module, ready to launch. `name` is what errors call it."""

    def __init__(self, context: Context, spirv: bytes, entry: str, name: str) -> None:
        sycl.refuse_after_fork()
        self.context = context
        self.name = name
        device = context.device
        programs = sycl.dpctl().program
        build = getattr(programs, "create_kernel_bundle_from_spirv", None)
        build = build or programs.create_program_from_spirv
        options = build_options(device)
        try:
            with profiler.compiling(name, "build"):
                self._bundle = build(context.default_queue.sycl_queue, spirv, options)
            if not self._bundle.has_sycl_kernel(entry):
                raise LookupError(f"the built module has no kernel {entry!r}")
            self.kernel = self._bundle.get_sycl_kernel(entry)
        except Exception as error:
            # dpctl asks Level Zero for no build log.
            backend = " and ONEAPI_DEVICE_SELECTOR=opencl:gpu" * (device.backend == "level_zero")
            raise CudaAPIError(
                CudaAPIError.INVALID_IMAGE,
                f"the driver of {device.describe()} could not build kernel {name} "
                f"({str(error) or type(error).__name__}). Set DPCTL_VERBOSITY=error{backend} to "
                "see the driver's log, and NUMBA_SPIRV_DUMP=folder to write out every stage of the "
                "kernel.",
            ) from None
        self.max_threads = device.target.max_work_group_size
        # A GPU allows fewer for a kernel that needs many registers. The CPU device reports fewer
        # for one with large local arrays and a barrier, but runs any block all the same.
        if device.sycl_device.is_gpu:
            self.max_threads = min(self.max_threads, self.kernel.work_group_size or 2**31)
        #: Held from packing the arguments until the driver has copied them.
        self.lock = threading.Lock()
