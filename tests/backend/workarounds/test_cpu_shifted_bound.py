"""A loop whose 32-bit bound is a shift that overflows."""

import numpy as np

from numba_spirv import spirv

NUMBERS = np.random.default_rng(0).integers(-(2**62), 2**62, 256)
ARGUMENTS = NUMBERS, np.full(256, 5), np.zeros(256, np.int64)
TURNS = np.int32(NUMBERS << (NUMBERS & 15)).clip(0, 6)


def count_turns(numbers, last, turns):
    me = spirv.grid(1)
    for i in range(np.int32(numbers[me] << (numbers[me] & 15))):
        if i > last[me]:
            break
        turns[me] += 1


def test_the_loop_keeps_to_its_bound(run_portable):
    assert np.array_equal(run_portable(count_turns, *ARGUMENTS, threads=256, block=64), TURNS)


def test_the_fault(run_on_faulty_driver, switch_off):
    switch_off("hide-shifted-bounds")
    turns = run_on_faulty_driver(count_turns, *ARGUMENTS, threads=256, block=64)
    assert not np.array_equal(turns, TURNS)
