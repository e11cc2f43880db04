"""The helpers that programs take from numba.cuda's submodules."""

import numpy as np
import pytest
from numba import types
from numba_spirv.cuda.cudadrv import devicearray, driver

from numba_spirv import cuda


def test_copies_of_bytes():
    source = np.arange(8, dtype=np.int32)
    first, second = (cuda.to_device(np.zeros(8, np.int32)) for _ in range(2))
    driver.host_to_device(first, source, 24)
    driver.device_memset(second, 0xFF, 32)
    driver.device_to_device(second[1:].gpu_data, first[2:], 8)
    result = np.full(8, 9, np.int32)
    driver.device_to_host(result, second, 16)
    assert list(first.copy_to_host()) == [0, 1, 2, 3, 4, 5, 0, 0]
    assert list(result) == [-1, 2, 3, -1, 9, 9, 9, 9]
    assert driver.device_pointer(first[3:]) - driver.device_pointer(first) == 12
    assert driver.device_memory_size(first) == 32


def test_copies_of_bytes_stay_in_bounds():
    device = cuda.to_device(np.zeros(4, np.uint8))
    with pytest.raises(ValueError, match="needs 8 bytes"):
        driver.host_to_device(device, np.ones(8, np.uint8), 8)
    with pytest.raises(ValueError, match="host array has 2"):
        driver.device_to_host(np.ones(2, np.uint8), device, 4)
    with pytest.raises(ValueError, match="contiguous"):
        driver.device_to_host(np.ones(8, np.uint8)[::2], device, 4)
    with pytest.raises(TypeError, match="device array"):
        driver.device_memset(np.ones(4), 0, 4)
    assert not device.copy_to_host().any()


def test_driver_lists_the_devices():
    assert driver.driver.is_available and cuda.cuda_error() is None
    assert driver.driver.get_device_count() == len(cuda.gpus)
    assert driver.driver.get_device(0) is cuda.gpus[0]


def test_array_helpers():
    host = np.zeros((4, 6), np.float32)
    assert devicearray.is_cuda_ndarray(cuda.to_device(host))
    assert not devicearray.is_cuda_ndarray(host)
    assert devicearray.is_contiguous(np.broadcast_to(host, (3, 4, 6)))
    assert not devicearray.is_contiguous(host.T)
    assert devicearray.array_core(np.broadcast_to(host, (3, 4, 6))).shape == (4, 6)
    with pytest.raises(ValueError, match="contiguous"):
        devicearray.sentry_contiguous(host[:, ::2])
    described = cuda.prepare_shape_strides_dtype((6, 4), None, "f4", "F")
    assert described == (host.T.shape, host.T.strides, host.dtype)


def test_llvm_extension_registers_and_only_its_use_is_refused():
    def native(x): ...

    cuda.cudaimpl.lower(native, types.int64)(lambda context, builder, sig, args: args[0])

    @cuda.extending.intrinsic
    def identity(typingctx, x):
        return x(x), lambda context, builder, sig, args: args[0]

    @cuda.jit
    def kernel(a):
        a[0] = identity(a[0])

    with pytest.raises(cuda.CompileError, match=r"a\[0\] = identity"):
        kernel[1, 1](np.zeros(1))


def test_external_function_is_refused_where_it_is_called():
    external = cuda.declare_device("external", "int32(int32)")

    @cuda.jit
    def kernel(a):
        a[0] = external(a[0])

    with pytest.raises(cuda.CompileError, match=r"(?s)only NVIDIA.*device=True.*a\[0\] = external"):
        kernel[1, 1](np.zeros(1, np.int32))


def test_names_of_the_numba_cuda_package():
    @cuda.extending.register_jitable
    def halve(x):
        return x / 2

    @cuda.jit(cuda.void(cuda.types.float32[:]))
    def kernel(a):
        scratch = cuda.local.array(1, cuda.int8)
        scratch[0] = 300
        a[0] = halve(scratch[0])

    a = np.zeros(1, np.float32)
    kernel[1, 1](a)
    assert a[0] == 22
