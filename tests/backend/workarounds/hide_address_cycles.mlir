// RUN: opt -p hide-address-cycles --target xe-hpc | FileCheck
// RUN: opt -p hide-address-cycles --target cpu | FileCheck --check-prefix=CPU

// CPU-NOT: arith.shr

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

  // CHECK-LABEL: gpu.func @swapped
  // CHECK:       ^bb1(%[[A:.*]]: !llvm.ptr<1>, %[[B:.*]]: !llvm.ptr<1>):
  // CHECK-DAG:   %[[MOVED_A:.*]] = llvm.getelementptr %[[A]][
  // CHECK-DAG:   %[[MOVED_B:.*]] = llvm.getelementptr %[[B]][
  // CHECK:       cf.cond_br %arg2, ^bb1(%[[MOVED_B]], %[[MOVED_A]] :
  gpu.func @swapped(%one: !llvm.ptr<1>, %other: !llvm.ptr<1>, %p: i1) kernel {
    cf.br ^head(%one, %other : !llvm.ptr<1>, !llvm.ptr<1>)
  ^head(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>):
    cf.cond_br %p, ^head(%b, %a : !llvm.ptr<1>, !llvm.ptr<1>), ^end
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @advanced
  // CHECK-NOT:   gpu.block_dim
  gpu.func @advanced(%start: !llvm.ptr<1>, %p: i1) kernel {
    cf.br ^head(%start : !llvm.ptr<1>)
  ^head(%a: !llvm.ptr<1>):
    %next = llvm.getelementptr %a[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f32
    cf.cond_br %p, ^head(%next : !llvm.ptr<1>), ^end
  ^end:
    gpu.return
  }
}
