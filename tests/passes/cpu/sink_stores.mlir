// RUN: opt -p sink-stores --target cpu | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @one_place
  // CHECK-NOT:   llvm.store
  // CHECK:       ^{{.*}}(%[[VALUE:.*]]: f32):
  // CHECK:       llvm.store %[[VALUE]]
  // CHECK-NOT:   llvm.store
  gpu.func @one_place(%a: !llvm.ptr<1>, %i: i64, %j: i64, %x: f32, %y: f32, %c: i1) kernel {
    cf.cond_br %c, ^yes, ^no
  ^yes:
    %p = llvm.getelementptr %a[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    llvm.store %x, %p : f32, !llvm.ptr<1>
    gpu.return
  ^no:
    %q = llvm.getelementptr %a[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    llvm.store %y, %q : f32, !llvm.ptr<1>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @two_places
  // CHECK:       llvm.store %arg3
  // CHECK:       llvm.store %arg4
  gpu.func @two_places(%a: !llvm.ptr<1>, %i: i64, %j: i64, %x: f32, %y: f32, %c: i1) kernel {
    cf.cond_br %c, ^yes, ^no
  ^yes:
    %p = llvm.getelementptr %a[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    llvm.store %x, %p : f32, !llvm.ptr<1>
    gpu.return
  ^no:
    %q = llvm.getelementptr %a[%j] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    llvm.store %y, %q : f32, !llvm.ptr<1>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @read_afterwards
  // CHECK:       llvm.store %arg3
  // CHECK:       llvm.store %arg4
  gpu.func @read_afterwards(%a: !llvm.ptr<1>, %i: i64, %j: i64, %x: f32, %y: f32, %c: i1) kernel {
    cf.cond_br %c, ^yes, ^no
  ^yes:
    %p = llvm.getelementptr %a[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    llvm.store %x, %p : f32, !llvm.ptr<1>
    gpu.return
  ^no:
    %q = llvm.getelementptr %a[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    llvm.store %y, %q : f32, !llvm.ptr<1>
    %z = llvm.load %a : !llvm.ptr<1> -> f32
    gpu.return
  }
}
