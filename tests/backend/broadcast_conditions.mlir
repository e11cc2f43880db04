// RUN: opt -p broadcast-conditions | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @choices
  // CHECK-NEXT:  %[[WIDE:.*]] = vector.broadcast %arg0 : i1 to vector<16xi1>
  // CHECK-NEXT:  arith.select %[[WIDE]], %arg1, %arg1
  // CHECK-NEXT:  arith.select %arg1, %arg1, %arg1
  // CHECK-NEXT:  arith.select %arg0, %arg2, %arg2
  gpu.func @choices(%p: i1, %mask: vector<16xi1>, %x: f32) kernel {
    %whole = arith.select %p, %mask, %mask : vector<16xi1>
    %each = arith.select %mask, %mask, %mask : vector<16xi1>, vector<16xi1>
    %scalar = arith.select %p, %x, %x : f32
    gpu.return
  }
}
