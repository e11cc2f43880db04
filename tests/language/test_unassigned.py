"""A variable that is unassigned only on some paths."""

import numpy as np
import pytest

from numba_spirv import spirv


def pick(out, mode):
    if mode > 0:
        total = 3
    else:
        total += 1
        later = total * 2
        out[1] = later
    out[0] = total


def test_only_the_path_that_reads_it_raises():
    kernel, out, expected = spirv.jit(pick), np.zeros(2), np.zeros(2)
    pick(expected, 1)
    kernel[1, 1](out, 1)
    np.testing.assert_array_equal(out, expected)
    line = pick.__code__.co_firstlineno + 4
    with pytest.raises(UnboundLocalError, match=f"'total' is used before it is.*line {line}"):
        kernel[1, 1](out, 0)


def test_one_that_no_path_assigns_is_refused():
    @spirv.jit
    def kernel(out):
        if spirv.grid(1) > 5:
            total += 1  # noqa: F821
            out[0] = total

    with pytest.raises(spirv.CompileError, match="'total' is used before it is assigned"):
        kernel[1, 1](np.zeros(1))
