// RUN: opt -p math-to-opencl | FileCheck

gpu.module @m {
  // Only float32 has a faster form, and only fastmath allows it.
  // CHECK-LABEL: gpu.func @sines
  // CHECK-NEXT:  func.call @_Z3sinf(%arg0)
  // CHECK-NEXT:  func.call @_Z10native_sinf(%arg0)
  // CHECK-NEXT:  func.call @_Z3sinf(%arg0)
  // CHECK-NEXT:  func.call @_Z3sind(%arg1)
  gpu.func @sines(%single: f32, %double: f64) kernel {
    %0 = math.sin %single : f32
    %1 = math.sin %single fastmath<fast> : f32
    %2 = math.sin %single fastmath<nnan> : f32
    %3 = math.sin %double fastmath<fast> : f64
    gpu.return
  }

  // CHECK-LABEL: gpu.func @arithmetic
  // CHECK-NEXT:  func.call @_Z4fmodff(%arg0, %arg0)
  // CHECK-NEXT:  arith.addf
  // CHECK-NEXT:  %[[LESS:.*]] = arith.cmpi ult, %arg1, %arg2
  // CHECK-NEXT:  arith.select %[[LESS]], %arg1, %arg2
  gpu.func @arithmetic(%x: f32, %i: i32, %j: i32) kernel {
    %0 = arith.remf %x, %x : f32
    %1 = arith.addf %x, %x : f32
    %2 = arith.minui %i, %j : i32
    gpu.return
  }
}
