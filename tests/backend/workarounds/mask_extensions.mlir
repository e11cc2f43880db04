// RUN: opt -p mask-extensions | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @narrowed
  // CHECK:       %[[LOW:.*]] = arith.trunci %arg0 : i64 to i32
  // CHECK:       arith.andi %[[LOW]], %c255_i32
  // CHECK-NOT:   arith.extui
  gpu.func @narrowed(%x: i64) kernel {
    %byte = arith.trunci %x : i64 to i8
    %word = arith.extui %byte : i8 to i32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @others
  // CHECK:       arith.extsi
  // CHECK-NEXT:  arith.extui %arg1
  gpu.func @others(%x: i64, %y: i8) kernel {
    %byte = arith.trunci %x : i64 to i8
    %signed = arith.extsi %byte : i8 to i32
    %word = arith.extui %y : i8 to i32
    gpu.return
  }
}
