"""A `break` under a condition that is partly common and partly each thread's own."""

import numpy as np
import pytest

from numba_spirv import spirv

PICKY = np.arange(32) % 2
ARGUMENTS = PICKY, np.array([1, 2, 5, 1, 1]), np.zeros((2, 32), np.int64)
EXPECTED = np.where(PICKY, [[3], [1]], [[10], [0]])


@pytest.fixture(autouse=True)
def meet_the_vectorizer():
    """These tests choose for themselves."""


def sum_until_large(picky, values, out):
    i = spirv.grid(1)
    mine, total, stopped = picky[i], 0, 0
    for q in range(values.size):
        if values[q] > 2 and mine > 0:
            stopped = 1
            break
        total += values[q]
    out[0, i], out[1, i] = total, stopped


def test_each_thread_keeps_its_own_result(run_each_way):
    assert (run_each_way(sum_until_large, *ARGUMENTS, threads=32, block=32) == EXPECTED).all()


def test_the_fault(run_on_faulty_driver, switch_off):
    switch_off("decline-vectorizer")
    out = run_on_faulty_driver(sum_until_large, *ARGUMENTS, threads=32, block=32)
    assert not np.array_equal(out, EXPECTED)
