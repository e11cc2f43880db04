// RUN: opt -p lay-out-warps --target xe-hpg | FileCheck --check-prefixes=CHECK,FLAT
// RUN: opt -p lay-out-warps --target xe-hpg --fact linear_block | FileCheck --check-prefixes=CHECK,KEPT
// RUN: opt -p lay-out-warps --target xe-hpg --portable | FileCheck --check-prefixes=CHECK,KEPT
// RUN: not opt -p lay-out-warps --set target.sub_group_sizes=(8,16) | FileCheck --check-prefix=REFUSED

gpu.module @m {
  func.func private @_Z22get_sub_group_local_idv() -> i32
  func.func private @use(index)

  // The block is launched as one row, so y comes from x and the block's real shape.
  // CHECK-LABEL: gpu.func @warps
  // FLAT-SAME:   %arg0: i64 {launch.role = "block_dim"}
  // FLAT:        %[[ROW:.*]] = arith.divui %{{.*}}, %arg0
  // FLAT:        %[[Y:.*]] = arith.remui %[[ROW]], %arg1
  // FLAT:        %[[INDEX:.*]] = arith.index_cast %[[Y]]
  // FLAT:        func.call @use(%[[INDEX]])
  // KEPT:        func.call @use(%thread_id_y)
  // REFUSED:     warp operations need sub-groups of 32
  gpu.func @warps() kernel {
    %lane = func.call @_Z22get_sub_group_local_idv() : () -> i32
    %y = gpu.thread_id y
    func.call @use(%y) : (index) -> ()
    gpu.return
  }

  // CHECK-LABEL: gpu.func @no_warps()
  // CHECK:       func.call @use(%thread_id_y)
  gpu.func @no_warps() kernel {
    %y = gpu.thread_id y
    func.call @use(%y) : (index) -> ()
    gpu.return
  }
}
// CHECK:     kernel @warps: uses_warps = True
// FLAT:      kernel @warps: flat_block = True
// CHECK-NOT: kernel @
