// RUN: opt -p prune-block-arguments | FileCheck

gpu.module @m {
  func.func private @use(i64)
  func.func private @test() -> i1

  // The loop never changes %fixed and never reads %unread. Only the counter is left.
  // CHECK-LABEL: gpu.func @loop
  // CHECK:       ^bb1(%[[I:[0-9]+]]: i64):
  // CHECK-NEXT:  %[[NEXT:.*]] = arith.addi %[[I]], %arg1
  // CHECK:       cf.cond_br %{{.*}}, ^bb1(%[[NEXT]] : i64), ^bb2
  gpu.func @loop(%start: i64, %step: i64) kernel {
    cf.br ^head(%start, %step, %start : i64, i64, i64)
  ^head(%i: i64, %fixed: i64, %unread: i64):
    %next = arith.addi %i, %fixed : i64
    %more = func.call @test() : () -> i1
    cf.cond_br %more, ^head(%next, %fixed, %i : i64, i64, i64), ^end
  ^end:
    gpu.return
  }

  // An argument that is only passed on, or only decides a branch, is still read.
  // CHECK-LABEL: gpu.func @needed
  // CHECK:       ^{{bb[0-9]}}(%[[X:.*]]: i64, %[[P:.*]]: i1):
  // CHECK-NEXT:  cf.cond_br %[[P]], ^{{bb[0-9]}}(%[[X]] : i64), ^{{bb[0-9]}}(%arg0 : i64)
  gpu.func @needed(%a: i64, %b: i64, %p: i1, %q: i1) kernel {
    cf.cond_br %p, ^join(%a, %p : i64, i1), ^join(%b, %q : i64, i1)
  ^join(%x: i64, %r: i1):
    cf.cond_br %r, ^end(%x : i64), ^end(%a : i64)
  ^end(%y: i64):
    func.call @use(%y) : (i64) -> ()
    gpu.return
  }
}
