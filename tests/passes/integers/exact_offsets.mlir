// RUN: opt -p simplify-integers,canonicalize --target xe2 --fact small_arrays | FileCheck
// RUN: opt -p simplify-integers,canonicalize --target cpu --fact small_arrays | FileCheck --check-prefix=CPU

// CPU-NOT: overflow<nsw>
#global = #gpu.address_space<global>
gpu.module @m {
  func.func private @use(memref<f32, strided<[], offset: ?>, #global>)

  // An offset that is in bounds after a short step has not overflowed in that step.
  // CHECK-LABEL: gpu.func @short_step
  // CHECK:       arith.muli %{{[^ ]*}}, %{{[^ ]*}} : i32
  // CHECK:       arith.addi {{.*}} overflow<nsw> : i32
  gpu.func @short_step(%a: memref<f32, #global>, %i: i64, %n: i64) kernel {
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i64
    %start = arith.muli %i, %n : i64
    %offset = arith.addi %start, %t : i64
    %index = arith.index_cast %offset : i64 to index
    %element = memref.reinterpret_cast %a to offset: [%index], sizes: [], strides: []
        : memref<f32, #global> to memref<f32, strided<[], offset: ?>, #global>
    func.call @use(%element) : (memref<f32, strided<[], offset: ?>, #global>) -> ()
    gpu.return
  }

  // The low halves of two large numbers that cancel may well overflow.
  // CHECK-LABEL: gpu.func @any_step
  // CHECK:       arith.addi %{{[^ ]*}}, %{{[^ ]*}} : i32
  gpu.func @any_step(%a: memref<f32, #global>, %i: i64, %n: i64) kernel {
    %offset = arith.addi %i, %n : i64
    %index = arith.index_cast %offset : i64 to index
    %element = memref.reinterpret_cast %a to offset: [%index], sizes: [], strides: []
        : memref<f32, #global> to memref<f32, strided<[], offset: ?>, #global>
    func.call @use(%element) : (memref<f32, strided<[], offset: ?>, #global>) -> ()
    gpu.return
  }
}
