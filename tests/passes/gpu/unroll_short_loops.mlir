// RUN: opt -p unroll-short-loops --target xe2 | FileCheck

gpu.module @m {
  func.func private @use(i32)

  // CHECK-LABEL:   gpu.func @tree
  // CHECK-COUNT-3: func.call @use(%c
  // CHECK-NOT:     cf.cond_br
  gpu.func @tree() kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %four = arith.constant 4 : i32
    cf.br ^loop(%four : i32)
  ^loop(%step: i32):
    func.call @use(%step) : (i32) -> ()
    gpu.barrier
    %next = arith.shrsi %step, %one : i32
    %more = arith.cmpi sgt, %next, %zero : i32
    cf.cond_br %more, ^loop(%next : i32), ^end
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @left_to_the_driver
  // CHECK:       cf.cond_br
  gpu.func @left_to_the_driver() kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %four = arith.constant 4 : i32
    cf.br ^loop(%four : i32)
  ^loop(%step: i32):
    func.call @use(%step) : (i32) -> ()
    %next = arith.shrsi %step, %one : i32
    %more = arith.cmpi sgt, %next, %zero : i32
    cf.cond_br %more, ^loop(%next : i32), ^end
  ^end:
    gpu.return
  }
}
