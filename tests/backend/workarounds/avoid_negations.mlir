// RUN: opt -p avoid-negations | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @negations
  // CHECK-NOT:   arith.negf
  // CHECK:       %[[BITS:.*]] = arith.bitcast %arg1 : f32 to i32
  // CHECK:       arith.xori %[[BITS]]
  // CHECK:       %[[FACTOR:.*]] = arith.bitcast %{{.*}} : i32 to f32
  // CHECK-NOT:   arith.negf
  // CHECK:       arith.mulf %arg1, %{{[0-9]+}} :
  // CHECK:       arith.mulf %arg1, %cst
  gpu.func @negations(%out: !llvm.ptr<1>, %x: f32) kernel {
    %minus = arith.negf %x : f32
    %minus_one = arith.constant -1.0 : f32
    %two = arith.constant 2.0 : f32
    %also_minus = arith.mulf %x, %minus_one : f32
    %twice = arith.mulf %x, %two : f32
    gpu.barrier
    llvm.store %minus, %out : f32, !llvm.ptr<1>
    gpu.return
  }

  // A local array may hold -1. That matters in a factor, and not in a running sum.
  // CHECK-LABEL: gpu.func @tile
  // CHECK:       %[[SUM:.*]] = llvm.load
  // CHECK-NEXT:  arith.addf %[[SUM]], %arg0
  // CHECK:       %[[WEIGHT:.*]] = llvm.load
  // CHECK-NEXT:  arith.bitcast %[[WEIGHT]]
  gpu.func @tile(%x: f32) kernel {
    %c1 = arith.constant 1 : i32
    %local = llvm.alloca %c1 x f32 : (i32) -> !llvm.ptr
    %old = llvm.load %local : !llvm.ptr -> f32
    %new = arith.addf %old, %x : f32
    llvm.store %new, %local : f32, !llvm.ptr
    %weight = llvm.load %local : !llvm.ptr -> f32
    %factor = arith.addf %weight, %weight : f32
    %product = arith.mulf %x, %factor : f32
    gpu.barrier
    gpu.return
  }
}

// -----

// CHECK-LABEL: gpu.func @no_barrier
// CHECK-NEXT:  arith.negf
gpu.module @m {
  gpu.func @no_barrier(%x: f32) kernel {
    %minus = arith.negf %x : f32
    gpu.return
  }
}
