"""A GPU's OpenCL driver describes, builds and takes what we give it. It runs nothing."""

import dataclasses
import os
import threading
from unittest import mock

import numpy as np
import pytest
from gpu.feature_corpus import CORPUS
from gpu.gpu_checks import PRODUCTS

from numba_spirv import spirv
from numba_spirv.runtime.driver.sycl import Marker
from numba_spirv.targets import TARGETS

STACK, _, PRODUCT = os.environ.get("OPENCL_STAND_IN", "").partition("/")
pytestmark = pytest.mark.skipif(not STACK, reason="runs under as_gpu.py --opencl")


@spirv.jit
def scale(a, factor):
    tile, t = spirv.shared.array(0, np.float32), spirv.threadIdx.x
    tile[t] = a[spirv.grid(1)] / factor
    spirv.syncthreads()
    spirv.atomic.add(a, 0, spirv.shfl_xor_sync(-1, tile[t ^ 32], 1))


def commands_of(action):
    """The names of the kernels and copies that the driver took. It raises if it refuses one."""
    # With no hardware, an Iris Xe's clock stays at 0, which dpctl also gives for a refusal.
    with mock.patch.object(Marker, "end_nanoseconds", return_value=1), spirv.profiling() as profile:
        action()
        spirv.synchronize()
    return {name for name, row in (profile.kernels | profile.copies).items() if row.calls}


def test_the_target_is_that_of_level_zero():
    device, named = spirv.get_current_device(), TARGETS[PRODUCTS[PRODUCT]]
    reported = device.target
    assert device.backend == "opencl" and device.sycl_device.is_gpu
    if PRODUCT == "arl-h":
        named = dataclasses.replace(named, matrix_sub_group_size=8)
    if STACK == "stable":
        named = dataclasses.replace(named, has_2d_blocks=False)
    others = ("name", "ocloc_device", "max_allocation", "float_atomics")
    assert reported == dataclasses.replace(named, **{x: getattr(reported, x) for x in others})


def test_tiles_are_built_for_the_matrix_units():
    @spirv.jit
    def square(a, out):
        tile = spirv.matrix.load(a, (16, 16))
        zeros = spirv.matrix.full((16, 16), np.float32(0))
        spirv.matrix.store(out, spirv.matrix.mma(tile, tile, zeros))

    assert "square" in commands_of(
        lambda: square[1, 32](np.ones((64, 64), "f2"), np.zeros((64, 64), "f4"))
    )
    (binary,) = square.inspect_spirv().values()
    assert (b"matrix_mad" in binary) == (PRODUCT not in ("tgllp", "mtl"))


@pytest.mark.parametrize("make", ["device_array", "managed_array", "mapped_array"])
def test_a_launch_on_each_kind_of_memory(make):
    array = getattr(spirv, make)(128, np.float32)
    assert "scale" in commands_of(lambda: scale[2, 64, spirv.stream(), 256](array, np.float32(3)))


def test_copies_and_fills_of_strided_arrays():
    def copy():
        array = spirv.to_device(np.zeros((64, 64), np.float32))
        array[::2, ::3] = 7
        array.T.copy_to_host()

    assert commands_of(copy) == {"host to device", "fill", "device to device", "device to host"}


def test_float64_builds_on_every_product():
    @spirv.jit
    def third(a):
        a[0] = a[0] / 3 + a[1]

    assert "third" in commands_of(lambda: third[1, 1](np.ones(2)))


def test_a_callback_holds_back_the_work_after_it():
    stream, event, go_on = spirv.stream(), spirv.event(), threading.Event()
    array = spirv.device_array(128, np.float32)
    stream.add_callback(lambda *_: go_on.wait(60))
    scale[2, 64, stream, 256](array, np.float32(3))
    event.record(stream)
    was_held = not event.query()
    go_on.set()
    stream.synchronize()
    assert was_held and event.query()


# The host would wait for the last phase of a grid barrier, which only a device that runs can tell.
@pytest.mark.parametrize("name", [name for name in CORPUS if "grid_barrier" not in name])
def test_the_corpus(name):
    kernel, examples = CORPUS[name]
    arguments = [x.copy("K") if isinstance(x, np.ndarray) else x for x in examples]
    assert kernel.py_func.__name__ in commands_of(lambda: kernel[1, 32](*arguments))
