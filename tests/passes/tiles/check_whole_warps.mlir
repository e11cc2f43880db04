// RUN: opt -p check-whole-warps --target xe-hpg --fact linear_block | FileCheck --check-prefixes=CHECK,GPU
// RUN: opt -p check-whole-warps --target cpu --fact linear_block | FileCheck --check-prefixes=CHECK,CPU

gpu.module @m {
  func.func private @numba_spirv.whole_warp(i64) -> i1

  // Only the size of the block is left to test, and only once.
  // CHECK-LABEL: gpu.func @by_warps
  // CHECK:       gpu.block_dim z
  // CHECK-NOT:   gpu.block_dim
  // CHECK-NOT:   func.call
  gpu.func @by_warps() kernel {
    %five = arith.constant 5 : i64
    %id = gpu.thread_id x
    %thread = arith.index_cast %id : index to i64
    %warp = arith.shrui %thread, %five : i64
    %first = func.call @numba_spirv.whole_warp(%warp) : (i64) -> i1
    %second = func.call @numba_spirv.whole_warp(%five) : (i64) -> i1
    gpu.return
  }

  // CHECK-LABEL: gpu.func @by_lanes
  // CHECK:       sub_group_ballot
  gpu.func @by_lanes() kernel {
    %five = arith.constant 5 : i64
    %id = gpu.thread_id x
    %thread = arith.index_cast %id : index to i64
    %few = arith.cmpi slt, %thread, %five : i64
    cf.cond_br %few, ^some, ^end
  ^some:
    %whole = func.call @numba_spirv.whole_warp(%five) : (i64) -> i1
    cf.br ^end
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @likely_by_warps
  // CPU:         sub_group_ballot
  // GPU-NOT:     func.call
  gpu.func @likely_by_warps(%width: i64) kernel {
    %id = gpu.thread_id x
    %thread = arith.index_cast %id : index to i64
    %row = arith.divui %thread, %width : i64
    %whole = func.call @numba_spirv.whole_warp(%row) : (i64) -> i1
    gpu.return
  }
}
