// RUN: opt -p merge-latches | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @two
  // CHECK:       ^[[HEAD:bb1]](%{{[0-9]+}}: i64):
  // CHECK-NEXT:  cf.cond_br %arg2, ^[[LATCH:bb[2-9]]](%arg0 : i64)
  // CHECK:       cf.cond_br %arg3, ^[[LATCH]](%arg1 : i64)
  // CHECK:       ^[[LATCH]](%[[X:.*]]: i64):
  // CHECK-NEXT:  cf.br ^[[HEAD]](%[[X]] : i64)
  gpu.func @two(%a: i64, %b: i64, %p: i1, %q: i1) kernel {
    cf.br ^head(%a : i64)
  ^head(%x: i64):
    cf.cond_br %p, ^head(%a : i64), ^rest
  ^rest:
    cf.cond_br %q, ^head(%b : i64), ^end
  ^end:
    gpu.return
  }

  // Nested loops have one back edge each.
  // CHECK-LABEL: gpu.func @one_each
  // CHECK:       cf.cond_br %arg0, ^bb2, ^bb3
  // CHECK:       cf.cond_br %arg1, ^bb1, ^bb4
  // CHECK-NOT:   ^bb5
  gpu.func @one_each(%p: i1, %q: i1) kernel {
    cf.br ^outer
  ^outer:
    cf.br ^inner
  ^inner:
    cf.cond_br %p, ^inner, ^rest
  ^rest:
    cf.cond_br %q, ^outer, ^end
  ^end:
    gpu.return
  }
}
