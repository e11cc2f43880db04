"""Threads that leave a loop by a test on which all agree, inside a branch that only some take."""

import numpy as np
import pytest

from numba_spirv import spirv

ARGUMENTS = np.random.default_rng(0).integers(0, 10, (70, 8)), 2, 6, np.zeros((70, 2), np.int64)


def thread(a, n, turns, out, i):
    last, limit = 1, a[i, 7] * 9
    for k in range(turns):
        x = a[i, k]
        if limit >= i:
            limit = x
            out[i, 0] += 1
        elif k >= n:
            return
        last = min(x, 2) if x else (n // k if k else 0)
    out[i, 1] = last


on_device = spirv.jit(thread, device=True)


def kernel(a, n, turns, out):
    on_device(a, n, turns, out, spirv.grid(1))


def in_python():
    out = ARGUMENTS[-1].copy()
    for i in range(70):
        thread(*ARGUMENTS[:-1], out, i)
    return out


def test_no_thread_is_lost(run_portable):
    assert np.array_equal(run_portable(kernel, *ARGUMENTS, threads=70, block=35), in_python())


@pytest.mark.parametrize("axis", [0, 1])
def test_no_launched_thread_is_lost(axis, both_index_widths):
    @spirv.jit
    def along_axis(a, n, turns, out):
        on_device(a, n, turns, out, spirv.grid(2)[axis])

    out, order = ARGUMENTS[-1].copy(), slice(None, None, -1 if axis else 1)
    along_axis[(2, 1)[order], (35, 1)[order]](*ARGUMENTS[:-1], out)
    assert np.array_equal(out, in_python())


def test_the_fault(run_on_faulty_driver, switch_off):
    switch_off("hide-uniform-exits")
    out = run_on_faulty_driver(kernel, *ARGUMENTS, threads=70, block=35)
    assert not np.array_equal(out, in_python())
