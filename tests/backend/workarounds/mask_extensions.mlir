// RUN: opt -p mask-extensions | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @unsigned
  // CHECK:       %[[WORD:.*]] = arith.extsi %arg0 : i8 to i32
  // CHECK:       arith.andi %[[WORD]], %c255_i32
  // CHECK-NOT:   arith.extui
  gpu.func @unsigned(%x: i8) kernel {
    %word = arith.extui %x : i8 to i32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @signed
  // CHECK-NEXT:  arith.extsi
  // CHECK-NEXT:  gpu.return
  gpu.func @signed(%x: i8) kernel {
    %word = arith.extsi %x : i8 to i32
    gpu.return
  }
}
