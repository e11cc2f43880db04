// RUN: opt -p expand-positions --target xe2 | FileCheck
// Another launcher may give an offset, and 2**31 threads or more.
// RUN: opt -p expand-positions --target xe2 --portable | FileCheck --check-prefix=PORTABLE

// PORTABLE-NOT: {{block_id|get_global_size}}
gpu.module @m {
  // CHECK-LABEL: gpu.func @ids
  // CHECK:       gpu.block_id x
  // CHECK:       arith.muli {{.*}} : i32
  // CHECK-NOT:   gpu.global_id x
  // CHECK:       gpu.global_id y
  gpu.func @ids() kernel {
    %t = gpu.thread_id x
    %x = gpu.global_id x
    %y = gpu.global_id y
    gpu.return
  }

  // CHECK-LABEL: gpu.func @grid_size
  // CHECK:       %[[AXIS:.*]] = arith.constant 1 : i32
  // CHECK-NEXT:  func.call @_Z15get_global_sizej(%[[AXIS]])
  // CHECK-NOT:   arith.muli
  gpu.func @grid_size() kernel {
    %blocks = gpu.grid_dim y
    %threads = gpu.block_dim y
    %size = arith.muli %blocks, %threads : index
    gpu.return
  }

  // CHECK-LABEL: gpu.func @other_products
  // CHECK-NOT:   get_global_size
  gpu.func @other_products() kernel {
    %blocks = gpu.grid_dim y
    %threads = gpu.block_dim x
    %across_axes = arith.muli %blocks, %threads : index
    %height = gpu.block_dim y
    %byte = arith.index_cast %blocks : index to i8
    %low = arith.index_cast %byte : i8 to index
    %of_a_byte = arith.muli %low, %height : index
    gpu.return
  }
}
