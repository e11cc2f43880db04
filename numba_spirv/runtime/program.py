"""A SPIR-V kernel built for a device, and the buffer through which it takes its arguments."""

from __future__ import annotations

import ctypes
import struct
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numba_spirv.errors import CudaAPIError
from numba_spirv.runtime import sycl
from numba_spirv.runtime.sycl import ArgumentType

if TYPE_CHECKING:
    from numba_spirv.runtime.context import Context
    from numba_spirv.runtime.device import Device

#: The `struct` code of a pointer argument.
POINTER = "P"
#: The code of an argument that is work-group memory, given as a number of bytes.
WORK_GROUP_MEMORY = "N"

_BY_SIZE = {
    1: ArgumentType.UINT8,
    2: ArgumentType.UINT16,
    4: ArgumentType.UINT32,
    8: ArgumentType.UINT64,
}
_LARGE_BUFFER_OPTIONS = {
    "level_zero": "-ze-opt-greater-than-4GB-buffer-required",
    "opencl": "-cl-intel-greater-than-4GB-buffer-required",
}
_SLOT = 8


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
        self.name = name
        device = context.device
        programs = sycl.dpctl().program
        build = getattr(programs, "create_kernel_bundle_from_spirv", None)
        build = build or programs.create_program_from_spirv
        options = build_options(device)
        try:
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


class ArgumentBlock:
    """The arrays that `DPCTLQueue_SubmitNDRange` reads, laid out so that one call fills them.

    dpctl wants a table with a pointer itself, but the address of any other argument. The block
    starts with that table, followed by the values whose addresses it holds. `pack` takes the
    table's entries and then those values, and `arrange` puts expressions in that order.
    """

    def __init__(self, program: Program, codes: Sequence[str]) -> None:
        self._codes = codes
        values = [code for code in codes if code != POINTER]
        padded = "".join(f"{code}{_SLOT - struct.calcsize(code)}x" for code in values)
        layout = struct.Struct(POINTER * len(codes) + padded)
        self.buffer = (ctypes.c_uint64 * (len(codes) + len(values) + 1))()
        #: Called as `pack(buffer, 0, *arrange(arguments))`.
        self.pack = layout.pack_into
        self._types = (ctypes.c_int * len(codes))(*map(_argument_type, codes))
        as_parameter = ctypes.c_void_p.from_param
        #: The `KRef`, `Args`, `ArgTypes` and `NArgs` of the call.
        self.parameters = (
            as_parameter(program.kernel.addressof_ref()),
            as_parameter(ctypes.addressof(self.buffer)),
            as_parameter(ctypes.addressof(self._types)),
            as_parameter(len(codes)),
        )

    def arrange(self, arguments: Sequence[Any]) -> list[Any]:
        first_value = ctypes.addressof(self.buffer) + _SLOT * len(self._codes)
        table: list[Any] = []
        values: list[Any] = []
        for code, argument in zip(self._codes, arguments, strict=True):
            if code == POINTER:
                table.append(argument)
            else:
                table.append(first_value + _SLOT * len(values))
                values.append(argument)
        return table + values


def _argument_type(code: str) -> ArgumentType:
    if code == POINTER:
        return ArgumentType.POINTER
    if code == WORK_GROUP_MEMORY:
        # Its address is that of a `RawWorkGroupMemory`, whose one field is the size.
        return ArgumentType.WORK_GROUP_MEMORY
    return _BY_SIZE[struct.calcsize(code)]


_RANGE = struct.Struct("3N")
#: The `NDims` of every launch.
RANGE_RANK = ctypes.c_void_p.from_param(3)


def nd_range(grid: Sequence[int], block: Sequence[int]) -> tuple[bytes, bytes]:
    """The global and local ranges of a launch. SYCL puts the fastest axis, x, last."""
    x, y, z = block
    return _RANGE.pack(grid[2] * z, grid[1] * y, grid[0] * x), _RANGE.pack(z, y, x)
