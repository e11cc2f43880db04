// RUN: opt -p hide-shifted-bounds | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @may_overflow
  // CHECK:       %[[BOUND:.*]] = arith.shli
  // CHECK:       %[[HIDDEN:.*]] = arith.xori %[[BOUND]]
  // CHECK-NEXT:  arith.cmpi slt, %arg0, %[[HIDDEN]]
  gpu.func @may_overflow(%i: i32, %x: i32) kernel {
    %bound = arith.shli %x, %x : i32
    %more = arith.cmpi slt, %i, %bound : i32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @cannot_overflow
  // CHECK-NOT:   arith.xori
  gpu.func @cannot_overflow(%i: i32, %x: i32) kernel {
    %bound = arith.shli %x, %x overflow<nsw> : i32
    %more = arith.cmpi slt, %i, %bound : i32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @constant_shift
  // CHECK-NOT:   arith.xori
  gpu.func @constant_shift(%i: i32, %x: i32) kernel {
    %c2 = arith.constant 2 : i32
    %bound = arith.shli %x, %c2 : i32
    %more = arith.cmpi slt, %i, %bound : i32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @already_wide
  // CHECK-NOT:   arith.xori
  gpu.func @already_wide(%i: i64, %x: i64) kernel {
    %bound = arith.shli %x, %x : i64
    %more = arith.cmpi slt, %i, %bound : i64
    gpu.return
  }
}
