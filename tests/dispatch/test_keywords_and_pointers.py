"""Keyword arguments at a launch, `CPointer` parameters, and numba-cuda's hints."""

import numpy as np
import pytest
from numba import carray, farray, types

from numba_spirv import spirv


@spirv.jit
def digits(out, a=1, b=2, *, c=3):
    out[0] = 100 * a + 10 * b + c


def test_keywords_bind_as_in_python():
    out, expected = spirv.device_array(1, np.int64), [0]
    for args, keywords in [((), {"b": 5}), ((4,), {"c": 6}), ((), {"b": 7, "a": 8}), ((), {})]:
        digits.py_func(expected, *args, **keywords)
        for launch in (digits[1, 1], digits.forall(1, 1), digits.specialize(out, **keywords)[1, 1]):
            out[0] = 0
            launch(out, *args, **keywords)
            assert out[0] == expected[0]
    digits[1, 1](c=9, out=out)
    assert out[0] == 129


@pytest.mark.parametrize(
    ("keywords", "reason"), [({"d": 1}, "unexpected keyword argument 'd'"), ({"a": 1}, "multiple")]
)
def test_wrong_keywords(keywords, reason):
    with pytest.raises(TypeError, match=f"kernel digits.*{reason}"):
        digits[1, 1](np.zeros(1), 1, **keywords)


@spirv.jit(device=True)
def before(p, i):
    return p[i - 1]


POINTER = types.CPointer(types.int32)


@spirv.jit(types.void(POINTER, POINTER, types.int32))
def add_previous(source, target, n):
    i = spirv.grid(1)
    if i < n:
        target[i] += before(source, i)


def address(array):
    return array.device_ctypes_pointer.value


def test_pointers_take_addresses_and_arrays(both_index_widths):
    host = np.arange(101, dtype=np.int32)
    source, target = spirv.to_device(host), spirv.to_device(host[:100])
    add_previous[2, 64](address(source[1:]), address(target), 100)
    add_previous[2, 64](np.uint64(address(source[1:])), target, 100)
    add_previous[2, 64](0, 0, 0)
    np.testing.assert_array_equal(target, 3 * host[:100])


def test_bad_addresses_are_refused_at_every_launch():
    good, host = spirv.device_array(4, np.int32), np.zeros(4, np.int32)
    add_previous[1, 1](address(good), address(good), 0)
    for bad, reason in [
        (host.ctypes.data, "not in this device's memory"),
        (-8, "not in this device's memory"),
        (address(good) + 2, "not a multiple of 4"),
        (1.0, "No matching definition"),
        (good[::2], "No matching definition"),
    ]:
        with pytest.raises(TypeError, match=reason):
            add_previous[1, 1](address(good), bad, 1)


def test_arrays_over_pointers_to_records():
    dtype = np.dtype([("a", np.int16), ("b", np.float32)], align=True)
    record = spirv.np.numpy_support.from_dtype(dtype)

    @spirv.jit((types.CPointer(record),))
    def number(p):
        i, j = spirv.grid(2)
        carray(p, (2, 3))[i, j].a = 10 * i + j
        farray(p, (2, 3))[i, j].b = 10 * i + j
        p[6].a = carray(p, 7).size

    items = spirv.to_device(np.zeros(7, dtype))
    number[1, (2, 3)](address(items))
    found, expected = items.copy_to_host(), np.add.outer([0, 10], [0, 1, 2])
    assert list(found["a"]) == [*expected.ravel("C"), 7]
    assert list(found["b"]) == [*expected.ravel("F"), 0]


def test_cache_hints_are_plain_accesses():
    @spirv.jit(shared_memory_carveout="MaxShared")
    def kernel(a, out):
        i = spirv.grid(1)
        spirv.stcg(out, (0, i), spirv.ldca(a, i) + spirv.ldcg(a, -1))
        spirv.stcs(out, (1, i), spirv.ldcs(a, i))
        spirv.stwb(out[2], i, spirv.ldlu(a, i) / 2)
        spirv.stwt(out, (-1, i), spirv.ldcv(a, 3 - i))

    a, out = np.array([1, 2, 3, 5], np.int16), np.zeros((4, 4), np.float32)
    kernel[1, 4](a, out)
    np.testing.assert_array_equal(out, [a + 5, a, a / 2, a[::-1]])
    with pytest.raises(spirv.CompileError, match="Expected 1 indices for ldca, got 2"):
        spirv.jit(lambda a: spirv.ldca(a, (0, 0)))[1, 1](a)


def test_a_bad_carveout_is_refused():
    for bad, error in ((101, ValueError), ("most", ValueError), (0.5, TypeError)):
        with pytest.raises(error, match="shared_memory_carveout must be"):
            spirv.jit(shared_memory_carveout=bad)
