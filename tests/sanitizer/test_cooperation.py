"""Collectives, matrix tiles and grid barriers order accesses as the manual says."""

import numpy as np
import pytest
from numba import float32, int64

from numba_spirv import spirv

sanitized = spirv.jit(sanitize=True)


@pytest.mark.usefixtures("both_index_widths")
def test_a_collective_orders_the_threads_that_take_part():
    @sanitized
    def exchange(out, whole_block, distance):
        board = spirv.shared.array(64, int64)
        t = spirv.threadIdx.x
        board[t] = t
        total = spirv.block.sum(t) if whole_block else spirv.warp.max(t)
        out[t] = total + board[t ^ distance]

    out, t = np.zeros(64, int), np.arange(64)
    exchange[1, 64](out, True, 32)
    assert np.array_equal(out, t.sum() + (t ^ 32))
    exchange[1, 64](out, False, 31)
    assert np.array_equal(out, (t | 31) + (t ^ 31))
    with pytest.raises(spirv.SanitizerError, match="data race on board"):
        exchange[1, 64](out, False, 32)


def test_a_tile_is_ordered_with_its_own_warp_and_no_other():
    @sanitized
    def square(a, out, other, waits):
        staged = spirv.shared.array((2, 8, 8), float32)
        warp, lane = spirv.threadIdx.x // 32, spirv.laneid
        for k in range(lane, 64, 32):
            staged[warp, k // 8, k % 8] = a[warp, k // 8, k % 8]
        if waits:
            spirv.syncthreads()
        tile = spirv.matrix.load(staged[warp ^ other], (8, 8))
        zeros = spirv.matrix.full((8, 8), float32(0))
        spirv.matrix.store(out[warp], spirv.matrix.mma(tile, tile, zeros))
        out[warp, 7 - lane // 8, lane % 8] += 1

    a, out = np.arange(128, dtype=np.float32).reshape(2, 8, 8), np.zeros((2, 8, 8), np.float32)
    expected = a @ a + (np.arange(8) >= 4)[:, None]
    square[1, 64](a, out, 0, False)
    assert np.array_equal(out, expected)
    square[1, 64](a, out, 1, True)
    assert np.array_equal(out, expected[::-1])
    with pytest.raises(spirv.SanitizerError, match=r"(?s)race on staged.*matrix\.load"):
        square[1, 64](a, out, 1, False)


@sanitized
def rotate(values, turns, waits):
    kept = spirv.shared.array(32, int64)
    grid, i, t = spirv.cg.this_grid(), spirv.grid(1), spirv.threadIdx.x
    for _ in range(turns):
        kept[t] = values[i - 1]
        grid.sync()
        values[i] = kept[t]
        if waits:
            grid.sync()


@pytest.mark.parametrize("blocks", [1, 40])
def test_a_grid_barrier_orders_all_blocks(blocks):
    values = np.arange(32 * blocks)
    rotate[blocks, 32](values, 3, True)
    assert np.array_equal(values, np.roll(np.arange(32 * blocks), 3))
    with pytest.raises(spirv.SanitizerError, match="data race on values"):
        rotate[blocks, 32](values, 3, False)
