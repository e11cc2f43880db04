// Changes of shape cost nothing at run time, and a dynamic size or stride is an argument.

// CHECK-LABEL: gpu.func @reshaped
// CHECK-NOT:   arith.
// CHECK:       memref.reinterpret_cast %{{.*}} to offset: [17]

// CHECK-LABEL: gpu.func @dynamic
// CHECK-SAME:  (%{{.*}}: !llvm.ptr<1>, %[[SIZE:.*]]: i64, %[[STRIDE:.*]]: i64)
// CHECK-DAG:   %[[VALUE:.*]] = arith.index_cast %[[SIZE]]
// CHECK-DAG:   %[[OFFSET:.*]] = arith.index_cast %[[STRIDE]]
// CHECK:       memref.reinterpret_cast %{{.*}} to offset: [%[[OFFSET]]]
// CHECK:       memref.store %[[VALUE]]
!any = memref<?xindex, strided<[?], offset: ?>>
gpu.module @m {
  gpu.func @reshaped(%a: memref<2x3x4xf32>, %x: f32) kernel {
    %b = memref.collapse_shape %a [[0, 1, 2]] : memref<2x3x4xf32> into memref<24xf32>
    %c = memref.expand_shape %b [[0, 1]] output_shape [4, 6] : memref<24xf32> into memref<4x6xf32>
    %d = memref.transpose %c (i, j) -> (j, i) : memref<4x6xf32> to memref<6x4xf32, strided<[1, 6]>>
    affine.store %x, %d[5, 2] : memref<6x4xf32, strided<[1, 6]>>
    gpu.return
  }
  gpu.func @dynamic(%a: !any) kernel {
    %c0 = arith.constant 0 : index
    %size = memref.dim %a, %c0 : !any
    affine.store %size, %a[1] : !any
    gpu.return
  }
}
