// RUN: opt -p hide-index-cycles --target xe-hpc | FileCheck
// RUN: opt -p hide-index-cycles --target cpu | FileCheck --check-prefix=CPU

// CPU-NOT: arith.shrsi

gpu.module @m {
  // CHECK-LABEL: gpu.func @kept_or_replaced
  // CHECK:       arith.shli
  // CHECK:       %[[SAME:.*]] = arith.shrsi
  // CHECK-NEXT:  llvm.getelementptr %arg0[%[[SAME]]]
  gpu.func @kept_or_replaced(%a: !llvm.ptr<1>, %start: i64, %other: i64, %p: i1) kernel {
    cf.br ^head(%start : i64)
  ^head(%i: i64):
    %at = llvm.getelementptr %a[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %next = arith.select %p, %i, %other : i64
    cf.cond_br %p, ^head(%next : i64), ^end
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @counted
  // CHECK-NOT:   arith.shrsi
  gpu.func @counted(%a: !llvm.ptr<1>, %start: i64, %other: i64, %p: i1) kernel {
    cf.br ^head(%start : i64)
  ^head(%i: i64):
    %at = llvm.getelementptr %a[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %next = arith.addi %i, %other : i64
    cf.cond_br %p, ^head(%next : i64), ^end
  ^end:
    gpu.return
  }
}
