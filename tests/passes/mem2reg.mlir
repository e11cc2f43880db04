// RUN: opt -p mem2reg | FileCheck

gpu.module @m {
  func.func private @use(f32)

  // CHECK-LABEL: gpu.func @variable
  // CHECK-NOT:   memref.
  // CHECK:       func.call @use(%arg0)
  gpu.func @variable(%x: f32) kernel {
    %slot = memref.alloca() : memref<f32>
    memref.store %x, %slot[] : memref<f32>
    %y = memref.load %slot[] : memref<f32>
    func.call @use(%y) : (f32) -> ()
    gpu.return
  }

  // CHECK-LABEL: gpu.func @array
  // CHECK:       memref.alloca
  // CHECK:       memref.store
  // CHECK:       memref.load
  gpu.func @array(%x: f32, %i: index, %j: index) kernel {
    %slots = memref.alloca() : memref<4xf32>
    memref.store %x, %slots[%i] : memref<4xf32>
    %y = memref.load %slots[%j] : memref<4xf32>
    func.call @use(%y) : (f32) -> ()
    gpu.return
  }
}
