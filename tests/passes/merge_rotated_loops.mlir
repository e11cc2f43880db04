// RUN: opt -p merge-rotated-loops --target xe-hpg --set kernel.uses_warps | FileCheck

gpu.module @m {
  func.func private @more() -> i1
  func.func private @_Z17sub_group_shufflejj(i32, i32) -> i32

  // Both back edges go to one header, with the number of their test.
  // CHECK-LABEL: gpu.func @continued
  // CHECK:       cf.br ^[[HEADER:bb[0-9]+]](%c0_i32
  // CHECK:       sub_group_shuffle
  // CHECK-DAG:   ^[[HEADER]](%c0_i32
  // CHECK-DAG:   ^[[HEADER]](%c1_i32
  gpu.func @continued(%x: i32) kernel {
    cf.br ^first
  ^first:
    %p = func.call @more() : () -> i1 loc("k.py":1:0)
    cf.cond_br %p, ^body, ^end
  ^body:
    %y = func.call @_Z17sub_group_shufflejj(%x, %x) : (i32, i32) -> i32
    %q = func.call @more() : () -> i1 loc("k.py":3:0)
    cf.cond_br %q, ^first, ^again
  ^again:
    %r = func.call @more() : () -> i1 loc("k.py":1:0)
    cf.cond_br %r, ^body, ^end
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @nested
  // CHECK-NOT:   arith.constant
  gpu.func @nested(%x: i32) kernel {
    cf.br ^outer
  ^outer:
    %p = func.call @more() : () -> i1 loc("k.py":1:0)
    cf.cond_br %p, ^inner, ^end
  ^inner:
    %y = func.call @_Z17sub_group_shufflejj(%x, %x) : (i32, i32) -> i32
    %q = func.call @more() : () -> i1 loc("k.py":2:0)
    cf.cond_br %q, ^inner, ^outer
  ^end:
    gpu.return
  }
}
