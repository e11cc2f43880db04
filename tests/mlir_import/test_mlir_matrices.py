"""`gpu.subgroup_mma_*` in MLIR files."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from numba_spirv import spirv

SOURCE = """
!left = !gpu.mma_matrix<16x16xf16, "AOp">
!right = !gpu.mma_matrix<16x16xf16, "BOp">
!sums = !gpu.mma_matrix<16x16xf16, "COp">
!wide = !gpu.mma_matrix<16x16xf32, "COp">
gpu.module @kernels {
  gpu.func @product(%a: memref<32x32xf16>, %b: memref<16x32xf16>, %c: memref<32x16xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %one = arith.constant 1.0 : f16
    %block = gpu.block_id x
    %i = arith.muli %block, %c16 : index
    %start = gpu.subgroup_mma_constant_matrix %one : !sums
    %total = scf.for %k = %c0 to %c32 step %c16 iter_args(%sum = %start) -> !sums {
      %x = gpu.subgroup_mma_load_matrix %a[%i, %k] {leadDimension = 32 : index}
        : memref<32x32xf16> -> !left
      %y = gpu.subgroup_mma_load_matrix %b[%c0, %k] {leadDimension = 32 : index, transpose}
        : memref<16x32xf16> -> !right
      %more = gpu.subgroup_mma_compute %x, %y, %sum {b_transpose} : !left, !right -> !sums
      scf.yield %more : !sums
    }
    %clipped = gpu.subgroup_mma_elementwise maxf %total, %start : (!sums, !sums) -> !sums
    %wide = gpu.subgroup_mma_elementwise extf %clipped : (!sums) -> !wide
    gpu.subgroup_mma_store_matrix %wide, %c[%i, %c0] {leadDimension = 16 : index}
      : !wide, memref<32x16xf32>
    gpu.return
  }
}
"""
A, B = (np.random.default_rng(n).integers(-4, 5, (n, 32)).astype("f2") for n in (32, 16))
EXPECTED = np.maximum(A.astype(float) @ B.T + 1, 1)


def test_a_binary_for_any_launcher(build, launch):
    c = np.zeros((32, 16), "f4")
    launch(build(SOURCE), "product", A.copy(), B.copy(), c, threads=(64,), block=(32,))
    assert_array_equal(c, EXPECTED)


@pytest.mark.parametrize("name", [None, "xe-hpg"])
def test_under_our_launcher(hold_to, name):
    hold_to(name)
    c = np.zeros((32, 16), "f4")
    spirv.load_mlir(SOURCE)["product"][2, 32](A, B, c)
    assert_array_equal(c, EXPECTED)


def test_matrix_units_get_the_product(build):
    text = build(SOURCE, stage="llvm", target="xe-hpg")
    assert "f16_f16_matrix_mad_k16" in text and "intel_reqd_sub_group_size" in text


def test_an_unsupported_shape(attempt):
    reply = attempt(SOURCE.replace("<16x16x", "<4x4x"))
    assert "multiple of 8" in reply.reason and reply.where.line == 14
