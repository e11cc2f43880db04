// RUN: opt -p use-shuffle-xor --target xe2 | FileCheck
// RUN: opt -p use-shuffle-xor --target xe2 --set kernel.sub_group_size=16 | FileCheck --check-prefix=NARROW

// NARROW-NOT: shuffle_xor
gpu.module @m {
  func.func private @_Z17sub_group_shufflejj(i32, i32) -> i32

  // CHECK-LABEL: gpu.func @butterfly
  // CHECK:       func.call @_Z21sub_group_shuffle_xorjj(%arg0, %arg1)
  // CHECK-NOT:   shuffle_xor
  // CHECK:       gpu.return
  gpu.func @butterfly(%x: i32, %bits: i32) kernel {
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i32
    %c31 = arith.constant 31 : i32
    %lane = arith.andi %t, %c31 : i32
    %partner = arith.xori %lane, %bits : i32
    %y = func.call @_Z17sub_group_shufflejj(%x, %partner) : (i32, i32) -> i32

    %c15 = arith.constant 15 : i32
    %in_half = arith.andi %t, %c15 : i32
    %in_first_half = arith.xori %in_half, %bits : i32
    %z = func.call @_Z17sub_group_shufflejj(%x, %in_first_half) : (i32, i32) -> i32

    %any = arith.andi %x, %c31 : i32
    %from_data = arith.xori %any, %bits : i32
    %w = func.call @_Z17sub_group_shufflejj(%x, %from_data) : (i32, i32) -> i32
    gpu.return
  }
}
