"""fill, copy, astype, transposes and strided destinations, against NumPy."""

import itertools

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal

from numba_spirv import spirv

CUBE = np.arange(60).reshape(3, 4, 5)
KEYS = [..., np.s_[::-1, 1:, ::2], np.s_[:, 2], np.s_[1, :0], np.s_[1, 2, 3, ...]]


def assert_same(device, host):
    assert (device.dtype, device.shape) == (host.dtype, host.shape)
    assert_array_equal(device.copy_to_host(), host)


@pytest.mark.parametrize("key", KEYS)
def test_fill_and_copy_to_device_write_only_the_view(key):
    host, device = CUBE.copy(), spirv.to_device(CUBE)
    for array in (host, device):
        array[key].fill(2.9)
    assert_same(device, host)
    for source in (-CUBE[key], spirv.to_device(CUBE[key] * 7)):
        device[key].copy_to_device(source)
        host[key] = source
        assert_same(device, host)


def test_a_strided_view_takes_one_that_overlaps_it():
    host, device = CUBE.copy(), spirv.to_device(CUBE)
    device[:, 1:].copy_to_device(device[::-1, :3])
    host[:, 1:] = CUBE[::-1, :3]
    assert_same(device, host)


@pytest.mark.parametrize("order", "CFAK")
def test_copies_have_numpy_s_strides_and_their_own_memory(order):
    host = np.asfortranarray(CUBE)
    for key in KEYS[:3]:
        device = spirv.to_device(host)
        copy, narrow = device[key].copy(order), device[key].astype(np.int16, order)
        device.fill(0)
        for found, expected in (
            (copy, host[key].copy(order)),
            (narrow, host[key].astype("i2", order)),
        ):
            assert_same(found, expected)
            assert found.strides == expected.strides


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("f8", "i4"), ("f8", "f2"), ("f4", "?"), ("i8", "u1"), ("?", "f4"), ("u8", "f8"),
        ("f4", "c16"), ("c16", "c8"), ("f4", bfloat16), (bfloat16, "i2"), ("i8", "m8[s]"),
    ],
)  # fmt: skip
def test_astype(source, target):
    host = np.array([0, 0.4, 1.5, 2049.001, 300]).astype(source)
    assert_same(spirv.to_device(host).astype(target), host.astype(target))


def test_astype_is_exact_without_float64(hold_to):
    hold_to("xe-hpg")
    host = np.array([2**53 - 1])
    assert_same(spirv.to_device(host).astype(float), host.astype(float))


def test_astype_options():
    device = spirv.to_device(CUBE)
    assert device.astype(device.dtype, copy=False) is device
    assert device.astype(device.dtype) is not device
    assert device.astype(device.dtype, "F", copy=False).is_f_contiguous()
    with pytest.raises(TypeError, match="cannot cast from int64 to int8 by the rule 'safe'"):
        device.astype(np.int8, casting="safe")
    with pytest.warns(np.exceptions.ComplexWarning):
        assert_same(spirv.to_device(CUBE + 1j).astype(float), CUBE.astype(float))
    with pytest.raises(ValueError, match="fill takes one value"):
        device.fill(np.arange(5))
    with pytest.raises(ValueError, match="order"):
        device.copy("X")
    stream = spirv.stream()
    assert device.astype(np.int16, stream=stream).stream is stream


def test_transposes_of_any_rank():
    device = spirv.to_device(CUBE)
    for axes in itertools.permutations((0, 1, -1)):
        assert_same(device.transpose(axes), CUBE.transpose(axes))
        assert_same(device[::-1, 1:].transpose(*axes), CUBE[::-1, 1:].transpose(axes))
    for key in (*KEYS, np.s_[0, 0], np.s_[None]):
        assert_same(device[key].T, CUBE[key].T)
    with pytest.raises(ValueError, match=r"invalid axes list \(0, 1\)"):
        device.transpose(0, 1)
