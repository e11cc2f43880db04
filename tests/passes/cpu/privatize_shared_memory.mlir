// RUN: opt -p privatize-shared-memory --target cpu | FileCheck

gpu.module @m {
  llvm.mlir.global internal @bins() {addr_space = 3 : i32} : !llvm.array<8 x i32>

  // CHECK-LABEL: gpu.func @count
  // CHECK:       llvm.alloca %{{.*}} x !llvm.array<136 x i32>
  // CHECK-NOT:   ptr<3>
  // CHECK:       %[[OLD:.*]] = llvm.load
  // CHECK-NEXT:  %[[NEW:.*]] = arith.addi %[[OLD]], %arg1
  // CHECK-NEXT:  llvm.store %[[NEW]]
  // CHECK-NEXT:  llvm.atomicrmw add %arg0, %[[OLD]]
  gpu.func @count(%total: !llvm.ptr<1>, %one: i32) kernel {
    %s = llvm.mlir.addressof @bins : !llvm.ptr<3>
    %old = llvm.atomicrmw add %s, %one monotonic : !llvm.ptr<3>, i32
    %sum = llvm.atomicrmw add %total, %old monotonic : !llvm.ptr<1>, i32
    gpu.return
  }
}
