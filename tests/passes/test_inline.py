"""Inlining keeps the growth of code linear."""

import numpy as np
from numba import njit

from numba_spirv import spirv


def test_a_deep_tree_of_calls_stays_small():
    @njit
    def step(a, x):
        a[1:][0] += 1
        return x + 1

    def twice(inner):
        @njit
        def both(a, x):
            return inner(a, inner(a, x))

        return both

    for _ in range(14):
        step = twice(step)

    @spirv.jit
    def kernel(a):
        a[2] = step(a, 0)

    a = np.zeros(3, np.int64)
    kernel[1, 1](a)
    assert a.tolist() == [0, 2**14, 2**14]
    assert len(kernel.inspect_llvm(kernel.signatures[0]).splitlines()) < 2**14
