// A view moves the pointer by bytes, and its indices then count elements of the new type.

// CHECK-LABEL: gpu.func @viewed
// CHECK-SAME:  (%[[BASE:.*]]: !llvm.ptr<1>, %[[SHIFT:.*]]: i64, %[[X:.*]]: f32)
// CHECK:       %[[MOVED:.*]] = llvm.getelementptr %[[BASE]][%[[SHIFT]]] {{.*}}, i8
// CHECK:       %[[WHOLE:.*]] = builtin.unrealized_conversion_cast %[[MOVED]] {{.*}} memref<f32,
// CHECK:       memref.reinterpret_cast %[[WHOLE]] to offset: [67]
// CHECK:       memref.store %[[X]]
gpu.module @m {
  gpu.func @viewed(%bytes: memref<8192xi8>, %shift: index, %x: f32) kernel {
    %a = memref.view %bytes[%shift][] : memref<8192xi8> to memref<32x32xf32>
    affine.store %x, %a[2, 3] : memref<32x32xf32>
    gpu.return
  }
}
