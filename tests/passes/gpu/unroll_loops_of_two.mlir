// RUN: opt -p unroll-loops-of-two --target xe2 | FileCheck

gpu.module @m {
  func.func private @use(i32)

  // CHECK-LABEL:   gpu.func @two
  // CHECK-COUNT-2: func.call @use(%c
  // CHECK-NOT:     cf.cond_br
  // CHECK:         gpu.return
  gpu.func @two() kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    cf.br ^loop(%zero : i32)
  ^loop(%i: i32):
    func.call @use(%i) : (i32) -> ()
    %next = arith.addi %i, %one : i32
    %again = arith.cmpi slt, %i, %one : i32
    cf.cond_br %again, ^loop(%next : i32), ^end
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @nine
  // CHECK:       cf.cond_br
  gpu.func @nine() kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %last = arith.constant 8 : i32
    cf.br ^loop(%zero : i32)
  ^loop(%i: i32):
    func.call @use(%i) : (i32) -> ()
    %next = arith.addi %i, %one : i32
    %again = arith.cmpi slt, %i, %last : i32
    cf.cond_br %again, ^loop(%next : i32), ^end
  ^end:
    gpu.return
  }
}
