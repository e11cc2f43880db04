"""Memory shared with dpnp and dpctl."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from numba_spirv import spirv

dpnp = pytest.importorskip("dpnp")
dpctl = pytest.importorskip("dpctl")


@spirv.jit
def increment(values):
    i = spirv.grid(1)
    if i < values.size:
        values[i] += 1


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.mark.parametrize("wrap", [lambda array: array, OnlyDLPack])
@pytest.mark.parametrize("key", [np.s_[:], np.s_[5::3], np.s_[-2::-2], np.s_[:0]])
def test_kernels_take_turns_with_dpnp(wrap, key):
    results = []
    for module in (np, dpnp):
        values = module.arange(1_000_000, dtype=np.int32)
        for _ in range(3):
            values *= 2
            if module is np:
                values[key] += 1
            else:
                increment.forall(values.size)(wrap(values[key]))
        results.append(values)
    assert_array_equal(dpnp.asnumpy(results[1]), results[0])


@pytest.mark.parametrize("export", [dpnp.asarray, dpnp.from_dlpack])
@pytest.mark.parametrize("key", [np.s_[:], np.s_[-2::-3]])
def test_exported_arrays_stay_shared(export, key):
    expected = np.arange(1_000_000, dtype=np.int32)
    ours = spirv.to_device(expected)
    increment.forall(ours.size)(ours)
    theirs = export(ours[key])
    for _ in range(3):
        theirs *= dpnp.full(theirs.shape, 2, dtype=np.int32)
        increment.forall(ours.size)(ours)
        expected += 1
        expected[key] *= 2
    assert_array_equal(ours.copy_to_host(), expected + 1)
    del ours
    gc.collect()
    assert_array_equal(dpnp.asnumpy(theirs), expected[key] + 1)


@pytest.mark.parametrize("make", [spirv.device_array, spirv.managed_array, spirv.mapped_array])
def test_asarray_shares_every_view(make):
    ours, expected = make((4, 6), np.int32), np.zeros((4, 6), np.int32)
    ours[...] = 0
    for key in (np.s_[:], np.s_[1:, ::-2], np.s_[2], np.s_[3:3], np.s_[1, 2, ...], np.s_[:, None]):
        theirs = dpnp.asarray(ours[key], copy=False)
        theirs += dpnp.ones(theirs.shape, dtype=np.int32)
        expected[key] += 1
    assert_array_equal(ours.copy_to_host(), expected)


def test_dlpack_round_trip_of_bfloat16():
    host = np.arange(6).astype(pytest.importorskip("ml_dtypes").bfloat16)
    view = spirv.as_cuda_array(OnlyDLPack(spirv.to_device(host)[::-2]))
    assert_array_equal(view.copy_to_host(), host[::-2], strict=True)


def test_dlpack_to_the_host():
    assert np.from_dlpack(spirv.to_device(np.arange(3)), device="cpu").tolist() == [0, 1, 2]


def test_dpctl_memory_is_writable():
    memory = dpctl.memory.MemoryUSMDevice(4)
    memory.memset(1)
    increment[1, 4](memory)
    assert memory.tobytes() == b"\2\2\2\2"


def test_read_only_dpnp_array():
    values = dpnp.zeros(4, dtype=np.int32)
    values.flags.writable = False
    with pytest.raises(TypeError, match="read-only"):
        increment[1, 4](values)


def test_foreign_context():
    device = spirv.get_current_device().sycl_device
    # Given a device, and not a list, dpctl returns the default context.
    queue = dpctl.SyclQueue(dpctl.SyclContext([device]), device)
    with pytest.raises(spirv.ForeignMemoryError, match=r"'values'.*context"):
        increment[1, 4](dpnp.zeros(4, dtype=np.int32, sycl_queue=queue))
