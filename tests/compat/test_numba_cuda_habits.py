"""Small things that numba-cuda's own tests do, and programs too."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from numba.extending import overload

from numba_spirv import cuda


def test_a_kernel_reads_the_address_of_global_memory():
    @cuda.jit
    def addresses(a):
        i = cuda.grid(1)
        a[i] = a[i:].ctypes.data

    memory = cuda.current_context().memalloc(8 * 40)
    a = cuda.devicearray.DeviceNDArray(40, 8, np.uint64, gpu_data=memory)
    addresses[1, 40](a)
    assert list(a.copy_to_host()) == [memory.device_pointer + 8 * i for i in range(40)]

    @cuda.jit
    def of_local(a):
        a[0] = cuda.local.array(4, np.int32).ctypes.data

    with pytest.raises(cuda.CompileError, match="only an array in global memory"):
        of_local[1, 1](a)


def test_the_driver_s_copies_take_a_mapped_array():
    a = cuda.mapped_array(4, np.uint16)
    cuda.driver.device_memset(a, 1, cuda.driver.device_memory_size(a))
    assert list(a) == [0x0101] * 4


def test_one_signature_takes_integers_of_either_sign():
    @cuda.jit("void(int32[:])")
    def halve(a):
        a[cuda.grid(1)] >>= 1

    a = np.array([6, 2**32 - 6], np.uint32)
    expected = a.view(np.int32) >> 1
    halve[1, 2](a)
    assert list(a.view(np.int32)) == list(expected)
    for other in (np.float32, np.uint64):
        with pytest.raises(TypeError, match="No matching definition"):
            halve[1, 2](a.astype(other))


def test_fast_float32_division_is_not_checked():
    def divide(a):
        a[0] = a[0] / a[1]

    cuda.jit(divide, debug=True, fastmath=True)[1, 1](np.float32([1, 0]))
    with pytest.raises(ZeroDivisionError):
        cuda.jit(divide, debug=True)[1, 1](np.float32([1, 0]))


def test_numba_s_variable_disables_the_devices():
    source = "from numba_spirv import cuda; print(cuda.is_available(), cuda.cuda_error())"
    environment = os.environ | {"NUMBA_DISABLE_CUDA": "1"}
    printed = subprocess.check_output([sys.executable, "-c", source], env=environment, text=True)
    assert printed.startswith("False") and "NUMBA_DISABLE_CUDA=1" in printed


def test_an_overload_sees_the_launch_that_is_compiled_for():
    from numba_spirv.cuda import launchconfig

    def first_width():
        pass

    @overload(first_width, target="cuda")
    def _():
        width = launchconfig.ensure_current_launch_config().blockdim[0]
        return lambda: width

    @cuda.jit
    def kernel(out):
        out[0] = first_width()

    out = np.zeros(1, np.int32)
    with launchconfig.capture_compile_config(kernel) as captured:
        kernel[1, 24](out)
    assert out[0] == 24 and captured["config"].blockdim == (24, 1, 1)
    with launchconfig.capture_compile_config(kernel) as captured:
        kernel[1, 24](out)
    assert captured["config"] is launchconfig.current_launch_config() is None
    with pytest.raises(NotImplementedError, match="literally"):
        kernel.mark_launch_config_sensitive()


def test_getattr_of_a_constant_name():
    def attributes(a, out):
        out[0] = getattr(math, function)(a[0]) + getattr(a, method)() + getattr(a, "size")  # noqa: B009

    function, method = "sqrt", "max"
    a, out, expected = np.array([4.0, 7.0]), np.zeros(1), np.zeros(1)
    cuda.jit(attributes)[1, 1](a, out)
    attributes(a, expected)
    assert out == expected


@pytest.mark.parametrize("size", [32, 100_000])
def test_constant_arrays_of_any_size_are_counted(size):
    table = np.arange(size, dtype=np.int32)

    @cuda.jit((cuda.i4[::1],))
    def look_up(a):
        a[0] = cuda.const.array_like(table)[a[0]]

    assert look_up.get_const_mem_size() == table.nbytes
