// RUN: opt -p sink-increments --target xe2 | FileCheck

gpu.module @m {
  func.func private @use(i32)

  // CHECK-LABEL: gpu.func @counter
  // CHECK:       func.call @use
  // CHECK-NEXT:  arith.addi
  // CHECK-NEXT:  cf.br
  gpu.func @counter(%start: i32, %step: i32) kernel {
    cf.br ^loop(%start : i32)
  ^loop(%i: i32):
    %next = arith.addi %i, %step : i32
    func.call @use(%i) : (i32) -> ()
    cf.br ^loop(%next : i32)
  }

  // CHECK-LABEL: gpu.func @used_in_the_body
  // CHECK:       arith.addi
  // CHECK-NEXT:  func.call @use
  gpu.func @used_in_the_body(%start: i32, %step: i32) kernel {
    cf.br ^loop(%start : i32)
  ^loop(%i: i32):
    %next = arith.addi %i, %step : i32
    func.call @use(%next) : (i32) -> ()
    cf.br ^loop(%next : i32)
  }

  // CHECK-LABEL: gpu.func @two_ways_round
  // CHECK:       arith.addi
  // CHECK-NEXT:  cf.cond_br
  gpu.func @two_ways_round(%start: i32, %step: i32, %skips: i1) kernel {
    cf.br ^loop(%start : i32)
  ^loop(%i: i32):
    %next = arith.addi %i, %step : i32
    cf.cond_br %skips, ^loop(%next : i32), ^rest
  ^rest:
    func.call @use(%i) : (i32) -> ()
    cf.br ^loop(%next : i32)
  }
}
