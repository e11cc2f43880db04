"""Counting barriers and fences."""

import numpy as np
import pytest

from numba_spirv import spirv


@pytest.mark.parametrize("block", [(70, 1, 1), (4, 5, 3)])
def test_counting_barriers(block):
    @spirv.jit
    def poll(votes, out):
        x, y, z = spirv.threadIdx.x, spirv.threadIdx.y, spirv.threadIdx.z
        vote, row = votes[spirv.blockIdx.x, x, y, z], out[spirv.blockIdx.x, x, y, z]
        row[0] = spirv.syncthreads_count(vote)
        row[1] = spirv.syncthreads_and(vote)
        row[2] = spirv.syncthreads_or(vote)

    some = np.random.default_rng(0).integers(0, 3, block) / 4
    votes, out = np.stack([some, some * 0, some + 256]), np.zeros((3, *block, 3), np.int32)
    poll[3, block](votes, out)
    for vote, found in zip(votes, out):
        assert (found == [np.count_nonzero(vote), vote.all(), vote.any()]).all()


def test_the_last_block_sees_what_the_others_fenced():
    @spirv.jit
    def total(a, partial, finished, out):
        block = spirv.blockIdx.x
        partial[block] = a[block, 0] + a[block, 1]
        spirv.threadfence_block()
        spirv.threadfence_system()
        spirv.threadfence()
        if spirv.atomic.inc(finished, 0, spirv.gridDim.x) == spirv.gridDim.x - 1:
            for x in partial:
                out[0] += x

    a, out = np.arange(400).reshape(200, 2), np.zeros(1, np.int64)
    total[200, 1](a, np.zeros(200, np.int64), np.zeros(1, np.uint32), out)
    assert out[0] == a.sum()
