"""Fused attention, `softmax(q @ k.T / sqrt(d)) @ v`, which never holds all the scores.

A warp takes 32 queries, and goes through the keys 32 at a time. Both products are matrix tiles.
Between them each thread updates the softmax of one query, in shared memory.

    python examples/attention.py
"""

import math

import numpy as np
from numba import float32

from numba_spirv import spirv

QUERIES = KEYS = 32
#: The features of a value that one warp computes, and those of a key that one product takes.
VALUES, DEPTH = 32, 16


@spirv.jit(device=True)
def by_row(numbers):
    """A tile with one of the numbers all along each row."""
    column = np.broadcast_to(numbers[:, None], (QUERIES, VALUES))
    return spirv.matrix.load(column, (QUERIES, VALUES))


@spirv.jit
def attention(q, k, v, out):
    # The extra column puts each thread's row in another bank.
    scores = spirv.shared.array((QUERIES, KEYS + 1), np.float32)
    weights = spirv.shared.array((QUERIES, KEYS), np.float16)
    factors = spirv.shared.array(QUERIES, np.float32)
    row, head = spirv.threadIdx.x, spirv.blockIdx.z
    first, feature = spirv.blockIdx.x * QUERIES, spirv.blockIdx.y * VALUES
    scale = float32(1) / math.sqrt(float32(q.shape[2]))
    highest, weight_sum = float32(-math.inf), float32(0)
    total = spirv.matrix.full((QUERIES, VALUES), float32(0))
    for start in range(0, k.shape[1], KEYS):
        products = spirv.matrix.full((QUERIES, KEYS), float32(0))
        for d in range(0, q.shape[2], DEPTH):
            queries = spirv.matrix.load(q[head, first:, d:], (QUERIES, DEPTH))
            keys = spirv.matrix.load(k[head, start:, d:].T, (DEPTH, KEYS))
            products = spirv.matrix.mma(queries, keys, products)
        spirv.matrix.store(scores, products * scale)
        spirv.syncwarp()

        count, earlier = min(KEYS, k.shape[1] - start), highest
        for key in range(count):
            highest = max(highest, scores[row, key])
        # What has been summed so far was relative to the earlier maximum.
        factors[row] = math.exp(earlier - highest)
        weight_sum *= factors[row]
        for key in range(count):
            weights[row, key] = math.exp(scores[row, key] - highest)
            weight_sum += float32(weights[row, key])
        spirv.syncwarp()

        left = spirv.matrix.load(weights[:, :count], (QUERIES, KEYS))
        right = spirv.matrix.load(v[head, start:, feature:], (KEYS, VALUES))
        total = spirv.matrix.mma(left, right, total * by_row(factors))
        spirv.syncwarp()
    factors[row] = weight_sum
    spirv.syncwarp()
    spirv.matrix.store(out[head, first:, feature:], total / by_row(factors))


def with_numpy(q, k, v):
    q, k, v = (x.astype(float) for x in (q, k, v))
    scores = q @ k.swapaxes(1, 2) / math.sqrt(q.shape[2])
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    return weights / weights.sum(axis=2, keepdims=True) @ v


def main():
    heads, length, features = 2, 150, 64
    q, k, v = np.random.default_rng(0).standard_normal((3, heads, length, features)).astype("f2")
    out = spirv.device_array(v.shape, np.float32)
    grid = -(-length // QUERIES), -(-features // VALUES), heads
    attention[grid, 32](*map(spirv.to_device, (q, k, v)), out)
    np.testing.assert_allclose(out.copy_to_host(), with_numpy(q, k, v), atol=1e-3)
    print("The fused attention and NumPy's agree")


if __name__ == "__main__":
    main()
