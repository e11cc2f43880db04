"""A matrix product in tiles. Intel's matrix units multiply those that hold 16-bit floats.

python examples/gemm.py
"""

import numpy as np
from numba import float32

from numba_spirv import spirv

DEPTH = 16
WARPS = 2


def make_gemm(side):
    """Each warp computes `side` x `side` of the product. A larger tile needs fewer loads."""

    @spirv.jit
    def gemm(a, b, out):
        i = (spirv.blockIdx.x * WARPS + spirv.threadIdx.x // 32) * side
        j = spirv.blockIdx.y * side
        if i >= out.shape[0]:
            return
        total = spirv.matrix.full((side, side), float32(0))
        for k in range(0, a.shape[1], DEPTH):
            left = spirv.matrix.load(a[i:, k:], (side, DEPTH))
            right = spirv.matrix.load(b[k:, j:], (DEPTH, side))
            total = spirv.matrix.mma(left, right, total)
        spirv.matrix.store(out[i:, j:], total)

    return gemm


def launch_shape(out, side):
    rows, columns = out.shape
    return (-(-rows // (WARPS * side)), -(-columns // side)), WARPS * 32


#: This side fills a GPU's registers. The CPU device keeps tiles in its cache, and prefers 48.
SIDE = 32
gemm = make_gemm(SIDE)


def main():
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape).astype(np.float16) for shape in ((300, 200), (200, 250)))
    out = spirv.device_array((300, 250), np.float32)
    gemm[launch_shape(out, SIDE)](spirv.to_device(a), spirv.to_device(b), out)
    np.testing.assert_allclose(out.copy_to_host(), a.astype(float) @ b.astype(float), atol=1e-3)
    print("The product and NumPy's agree")


if __name__ == "__main__":
    main()
