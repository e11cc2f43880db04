// Nested subviews become one offset from the argument's pointer.

// CHECK-LABEL: gpu.func @nested
// CHECK-SAME:  (%[[BASE:.*]]: !llvm.ptr<1>, %[[ROW:.*]]: i64, %[[I:.*]]: i64, %[[X:.*]]: f32)
// CHECK-DAG:   %[[C2:.*]] = arith.constant 2 : i64
// CHECK-DAG:   %[[C3:.*]] = arith.constant 3 : i64
// CHECK-DAG:   %[[C16:.*]] = arith.constant 16 : i64
// CHECK:       %[[START:.*]] = arith.muli %[[ROW]], %[[C16]]
// CHECK:       %[[FIRST:.*]] = arith.addi %[[START]], %[[C3]]
// CHECK:       %[[STEP:.*]] = arith.muli %[[I]], %[[C2]]
// CHECK:       %[[SUM:.*]] = arith.addi %[[STEP]], %[[FIRST]]
// CHECK-DAG:   %[[WHOLE:.*]] = builtin.unrealized_conversion_cast %[[BASE]]
// CHECK-DAG:   %[[OFFSET:.*]] = arith.index_cast %[[SUM]]
// CHECK:       %[[ONE:.*]] = memref.reinterpret_cast %[[WHOLE]] to offset: [%[[OFFSET]]]
// CHECK:       memref.store %[[X]], %[[ONE]][]
!row = memref<16xf32, strided<[1], offset: ?>>
!odd = memref<6xf32, strided<[2], offset: ?>>
gpu.module @m {
  gpu.func @nested(%a: memref<8x16xf32>, %row: index, %i: index, %x: f32) kernel {
    %r = memref.subview %a[%row, 0] [1, 16] [1, 1] : memref<8x16xf32> to !row
    %o = memref.subview %r[3] [6] [2] : !row to !odd
    memref.store %x, %o[%i] : !odd
    gpu.return
  }
}
