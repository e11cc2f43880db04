// RUN: opt -p offset-ids --fact in_pieces | FileCheck
// RUN: opt -p offset-ids | FileCheck --check-prefix=WHOLE

// A piece counts its blocks from its first, and takes the grid's size from an argument.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME:  %arg0: i64 {launch.role = "first_block"}
// CHECK-SAME:  %arg3: i64 {launch.role = "grid_dim"}
// CHECK:       %[[BLOCK:.*]] = arith.addi %{{.*}}, %arg0
// CHECK:       %[[SKIPPED:.*]] = arith.muli %arg0,
// CHECK:       %[[GLOBAL:.*]] = arith.addi %{{.*}}, %[[SKIPPED]]
// CHECK-DAG:   %[[B:.*]] = arith.index_cast %[[BLOCK]]
// CHECK-DAG:   %[[G:.*]] = arith.index_cast %[[GLOBAL]]
// CHECK-DAG:   %[[N:.*]] = arith.index_cast %arg3
// CHECK:       func.call @use(%[[B]], %[[G]], %[[N]], %thread_id_x)

// WHOLE: gpu.func @k()
// WHOLE: func.call @use(%block_id_x, %global_id_x, %grid_dim_x, %thread_id_x)
gpu.module @m {
  func.func private @use(index, index, index, index)
  gpu.func @k() kernel {
    %block = gpu.block_id x
    %global = gpu.global_id x
    %blocks = gpu.grid_dim x
    %thread = gpu.thread_id x
    func.call @use(%block, %global, %blocks, %thread) : (index, index, index, index) -> ()
    gpu.return
  }
}
