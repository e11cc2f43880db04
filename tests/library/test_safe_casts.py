"""Ufuncs choose a signature as NumPy's do, when none matches."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from numba_spirv import spirv

SIGNATURES = ["int32(int32, int32)", "float32(float32, float32)", "float64(float64, float64)"]


def total(a, b):
    return a + b


@pytest.fixture(scope="module")
def ours():
    return spirv.vectorize(SIGNATURES)(total)


def test_vectorize_agrees_with_a_numpy_ufunc(ours):
    theirs = numba.vectorize(SIGNATURES)(total)
    values = np.array([1, 100, 127])
    pairs = [("i1", "u2"), ("?", "f4"), ("i4", "f4"), ("i8", "i8")]
    calls = [(values.astype(x), values.astype(y)) for x, y in pairs]
    calls += [(values.astype("i4"), 2.5), (values.astype("i1"), 1000), (values, np.float32(0.5))]
    for a, b in calls:
        for given in (a, spirv.to_device(a)):
            assert_array_equal(np.asarray(ours(given, b)), theirs(a, b), strict=True)
    with pytest.raises(TypeError, match="No cast is safe"):
        ours(values + 1j, values)


def test_reduce_accumulates_in_the_signature_s_type(ours):
    values = np.full(300, 100, np.int8)
    assert ours.reduce(values) == ours.reduce(spirv.to_device(values)) == 30000


def test_guvectorize_casts_device_arrays():
    @spirv.guvectorize(["void(int32[:], int32[:])", "void(float64[:], float64[:])"], "(n)->()")
    def row_sum(row, out):
        out[0] = row.sum()

    for dtype, result in ((np.int8, np.int32), (np.float32, np.float64)):
        a = np.arange(100, 112, dtype=dtype).reshape(3, 4)
        assert_array_equal(
            row_sum(spirv.to_device(a)).copy_to_host(), a.sum(1, result), strict=True
        )
