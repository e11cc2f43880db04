// RUN: opt -p wrap-by-minimum --target xe2 | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @unchecked
  // CHECK:       arith.minui %arg0,
  // CHECK-NOT:   arith.select
  gpu.func @unchecked(%i: i32, %n: i32) kernel {
    %zero = arith.constant 0 : i32
    %negative = arith.cmpi slt, %i, %zero {index_wrap} : i32
    %wrapped = arith.addi %i, %n : i32
    %index = arith.select %negative, %wrapped, %i : i32
    gpu.return
  }

  // A checked index, or the user's own arithmetic, may be below -n.
  // CHECK-LABEL: gpu.func @unmarked
  // CHECK-NOT:   arith.minui
  gpu.func @unmarked(%i: i32, %n: i32) kernel {
    %zero = arith.constant 0 : i32
    %negative = arith.cmpi slt, %i, %zero : i32
    %wrapped = arith.addi %i, %n : i32
    %index = arith.select %negative, %wrapped, %i : i32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @wide_or_of_another_index
  // CHECK-NOT:   arith.minui
  gpu.func @wide_or_of_another_index(%i: i64, %n: i64, %j: i32) kernel {
    %zero = arith.constant 0 : i64
    %negative = arith.cmpi slt, %i, %zero {index_wrap} : i64
    %wrapped = arith.addi %i, %n : i64
    %index = arith.select %negative, %wrapped, %i : i64
    %twice = arith.addi %j, %j : i32
    %other = arith.select %negative, %twice, %j : i32
    gpu.return
  }
}
