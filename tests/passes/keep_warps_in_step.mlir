// RUN: opt -p keep-warps-in-step --target xe-hpg --fact linear_block | FileCheck
// RUN: opt -p keep-warps-in-step --target cpu --fact linear_block | FileCheck --check-prefix=CPU

// CPU-NOT: {{volatile|uses_warps}}
gpu.module @m {
  llvm.mlir.global internal @s() {addr_space = 3 : i32} : !llvm.array<512 x f32>

  // CHECK-LABEL: gpu.func @reads_another_lane
  // CHECK:       llvm.store volatile
  // CHECK-NEXT:  llvm.load volatile
  gpu.func @reads_another_lane(%x: f32) kernel {
    %s = llvm.mlir.addressof @s : !llvm.ptr<3>
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i64
    %own = llvm.getelementptr %s[%t] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, f32
    %other = llvm.getelementptr %own[16] : (!llvm.ptr<3>) -> !llvm.ptr<3>, f32
    llvm.store %x, %own : f32, !llvm.ptr<3>
    %y = llvm.load %other : !llvm.ptr<3> -> f32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @after_a_barrier
  // CHECK-NOT:   volatile
  gpu.func @after_a_barrier(%x: f32) kernel {
    %s = llvm.mlir.addressof @s : !llvm.ptr<3>
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i64
    %own = llvm.getelementptr %s[%t] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, f32
    %other = llvm.getelementptr %own[16] : (!llvm.ptr<3>) -> !llvm.ptr<3>, f32
    llvm.store %x, %own : f32, !llvm.ptr<3>
    gpu.barrier
    %y = llvm.load %other : !llvm.ptr<3> -> f32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @own_column
  // CHECK-NOT:   volatile
  gpu.func @own_column(%x: f32) kernel {
    %s = llvm.mlir.addressof @s : !llvm.ptr<3>
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i64
    %own = llvm.getelementptr %s[%t] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, f32
    %other = llvm.getelementptr %own[256] : (!llvm.ptr<3>) -> !llvm.ptr<3>, f32
    llvm.store %x, %own : f32, !llvm.ptr<3>
    %y = llvm.load %other : !llvm.ptr<3> -> f32
    gpu.return
  }
}
// CHECK:     kernel @reads_another_lane: uses_warps = True
// CHECK-NOT: kernel @
