// RUN: opt -p interchange-loops --target cpu | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @strided
  // CHECK:       ^{{.*}}(%[[START:.*]]: i64):
  // CHECK:       func.call @_Z7barrierj
  // CHECK:       %[[LEFT:.*]] = arith.subi %arg1, %[[START]]
  // CHECK:       arith.cmpi ult, %{{.*}}, %[[LEFT]]
  gpu.func @strided(%a: !llvm.ptr<1>, %n: i64, %step: i64) kernel {
    %x = gpu.thread_id x
    %t = arith.index_cast %x : index to i64
    cf.br ^head(%t : i64)
  ^head(%i: i64):
    %more = arith.cmpi slt, %i, %n : i64
    cf.cond_br %more, ^body, ^end
  ^body:
    %p = llvm.getelementptr %a[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i64
    llvm.store %i, %p : i64, !llvm.ptr<1>
    %next = arith.addi %i, %step overflow<nsw> : i64
    cf.br ^head(%next : i64)
  ^end:
    gpu.return
  }

  // Only some threads take the branch that leads straight to the loop.
  // CHECK-LABEL: gpu.func @entered_by_some
  // CHECK-NOT:   barrier
  gpu.func @entered_by_some(%a: !llvm.ptr<1>, %n: i64, %step: i64) kernel {
    %x = gpu.thread_id x
    %t = arith.index_cast %x : index to i64
    %odd = arith.trunci %t : i64 to i1
    cf.cond_br %odd, ^head(%t : i64), ^end
  ^head(%i: i64):
    %more = arith.cmpi slt, %i, %n : i64
    cf.cond_br %more, ^body, ^end
  ^body:
    %p = llvm.getelementptr %a[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i64
    llvm.store %i, %p : i64, !llvm.ptr<1>
    %next = arith.addi %i, %step overflow<nsw> : i64
    cf.br ^head(%next : i64)
  ^end:
    gpu.return
  }

  // Each thread stops somewhere else.
  // CHECK-LABEL: gpu.func @own_bound
  // CHECK-NOT:   barrier
  gpu.func @own_bound(%a: !llvm.ptr<1>, %step: i64) kernel {
    %x = gpu.thread_id x
    %t = arith.index_cast %x : index to i64
    %n = arith.muli %t, %t : i64
    cf.br ^head(%t : i64)
  ^head(%i: i64):
    %more = arith.cmpi slt, %i, %n : i64
    cf.cond_br %more, ^body, ^end
  ^body:
    %p = llvm.getelementptr %a[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i64
    llvm.store %i, %p : i64, !llvm.ptr<1>
    %next = arith.addi %i, %step overflow<nsw> : i64
    cf.br ^head(%next : i64)
  ^end:
    gpu.return
  }
}
