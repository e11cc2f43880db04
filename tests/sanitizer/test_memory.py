"""Uninitialised reads and bounds."""

import numpy as np
import pytest
from numba import from_dtype, int32, int64, uint8

from numba_spirv import spirv

sanitized = spirv.jit(sanitize=True)


@sanitized
def sum_of_tile(out, filled):
    tile = spirv.shared.array((2, 16), int64)
    t = spirv.threadIdx.x
    if t < filled[spirv.blockIdx.x]:
        tile[t // 16, t % 16] = t
    spirv.syncthreads()
    if t == 3:
        out[spirv.blockIdx.x] = tile.sum()


def test_each_block_must_write_the_shared_memory_that_it_reads():
    out, filled = np.zeros(20, int), np.full(20, 32)
    sum_of_tile[20, 32](out, filled)
    assert set(out) == {sum(range(32))}
    filled[17] = 30
    with pytest.raises(spirv.SanitizerError) as caught:
        sum_of_tile[20, 32](out, filled)
    title, access, _, line, *_ = str(caught.value).splitlines()
    assert title == "uninitialised read of tile[1, 14] in shared memory, in kernel sum_of_tile:"
    assert access == "read by block (17, 0, 0), thread (3, 0, 0)"
    assert line.endswith("tile.sum()")


@spirv.jit(device=True)
def squares(count):
    made = spirv.local.array(4, int64)
    for k in range(count):
        made[k] = k * k
    return made


@sanitized
def last_squares(out, counts):
    i = spirv.grid(1)
    for count in counts[i]:
        out[i] += squares(count)[::-1][0]


def test_each_call_of_local_array_starts_uninitialised():
    out, counts = np.zeros(64, int), np.full((64, 2), 4)
    last_squares[2, 32](out, counts)
    assert set(out) == {18}
    counts[37, 1] = 3
    report = r"made\[3\] in local memory.*\nread by block \(1, 0, 0\), thread \(5, 0, 0\)"
    with pytest.raises(spirv.SanitizerError, match=report):
        last_squares[2, 32](out, counts)


def test_an_array_that_is_chosen_at_run_time_is_followed():
    @sanitized
    def choose(out, which):
        own, common = spirv.local.array(1, int32), spirv.shared.array(1, int32)
        chosen = out if which == 0 else own if which == 1 else common
        chosen.view(uint8)[0] = 1
        out[1] = chosen[0]

    choose[1, 1](np.zeros(2, np.int32), 0)
    for which, name in (1, "own"), (2, "common"):
        with pytest.raises(spirv.SanitizerError, match=rf"uninitialised read of {name}\[0\]"):
            choose[1, 1](np.zeros(2, np.int32), which)


def test_an_atomic_reads_unless_it_only_replaces():
    @sanitized
    def count(out, clears):
        total = spirv.shared.array(1, int32)
        if clears:
            spirv.atomic.exch(total, 0, 0)
        spirv.syncthreads()
        out[spirv.atomic.add(total, 0, 1) % 8] = 1

    count[1, 8](np.zeros(8), True)
    with pytest.raises(spirv.SanitizerError, match="uninitialised"):
        count[1, 8](np.zeros(8), False)


def test_the_padding_of_a_record_may_be_copied():
    pair = np.dtype([("flag", "i1"), ("value", "f8")], align=True)
    record = from_dtype(pair)

    @sanitized
    def copy(out):
        pairs = spirv.local.array(1, record)
        pairs[0].flag, pairs[0].value = 1, 2.5
        out[0] = pairs[0]

    out = np.zeros(1, pair)
    copy[1, 1](out)
    assert out.tolist() == [(1, 2.5)]


def test_recursion_keeps_the_state_of_each_level():
    @spirv.jit(device=True)
    def descend(out, depth, skipped):
        mine = spirv.local.array(1, int64)
        if depth != skipped:
            mine[0] = depth
        if depth:
            descend(out, depth - 1, skipped)
        out[depth] = mine[0]

    kernel, out = sanitized(lambda out, skipped: descend(out, 3, skipped)), np.zeros(4, int)
    kernel[1, 1](out, -1)
    assert out.tolist() == [0, 1, 2, 3]
    with pytest.raises(spirv.SanitizerError, match=r"mine\[0\]"):
        kernel[1, 1](out, 2)


def test_bounds_are_checked_and_the_kernel_s_own_errors_keep_their_type():
    @sanitized
    def look_up(values, index):
        if index < -9:
            raise IndexError("far too low")
        values[0] = values[index]

    with pytest.raises(spirv.SanitizerError, match="index 4 is out of bounds") as caught:
        look_up[1, 1](np.zeros(4), 4)
    assert isinstance(caught.value, IndexError)
    with pytest.raises(IndexError, match="far too low") as caught:
        look_up[1, 1](np.zeros(4), -10)
    assert not isinstance(caught.value, spirv.SanitizerError)
