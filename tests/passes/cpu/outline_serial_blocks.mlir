// RUN: opt -p outline-serial-blocks --target cpu | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @update
  // CHECK-NOT:   llvm.cmpxchg
  // CHECK:       %[[OLD:.*]] = func.call @update.serial0
  // CHECK:       llvm.store %[[OLD]]
  gpu.func @update(%a: !llvm.ptr<1>, %out: !llvm.ptr<1>, %guess: i32) kernel {
    cf.br ^retry(%guess : i32)
  ^retry(%old: i32):
    %new = arith.muli %old, %old : i32
    %pair = llvm.cmpxchg %a, %old, %new monotonic monotonic {numba_spirv.retried} : !llvm.ptr<1>, i32
    %found = llvm.extractvalue %pair[0] : !llvm.struct<(i32, i1)>
    %done = arith.cmpi eq, %found, %old : i32
    cf.cond_br %done, ^end, ^retry(%found : i32)
  ^end:
    llvm.store %old, %out : i32, !llvm.ptr<1>
    gpu.return
  }

  // The user's own loop may wait for another lane.
  // CHECK-LABEL: gpu.func @lock
  // CHECK:       llvm.cmpxchg
  // CHECK-LABEL: func.func private @update.serial0
  // CHECK:       llvm.cmpxchg
  gpu.func @lock(%a: !llvm.ptr<1>, %free: i32, %held: i32) kernel {
    cf.br ^retry
  ^retry:
    %pair = llvm.cmpxchg %a, %free, %held monotonic monotonic : !llvm.ptr<1>, i32
    %found = llvm.extractvalue %pair[0] : !llvm.struct<(i32, i1)>
    %done = arith.cmpi eq, %found, %free : i32
    cf.cond_br %done, ^end, ^retry
  ^end:
    gpu.return
  }
}
