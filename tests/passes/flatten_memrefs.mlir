// RUN: opt -p flatten-memrefs,canonicalize | FileCheck --implicit-check-not=memref.{{subview|dim|alloca}}

#global = #gpu.address_space<global>
gpu.module @m {
  func.func private @use(index)

  // An array is a pointer and the numbers that its type leaves open. a[i][j] is at i * columns + j.
  // CHECK-LABEL: gpu.func @row
  // CHECK-SAME:  %arg0: !llvm.ptr<1> {launch.rank = 2
  // CHECK-SAME:  %[[COLUMNS:[a-z0-9]+]]: i64 {launch.axis = 1 : i64, launch.path = [0], launch.role = "size"}
  // CHECK-SAME:  %[[I:[a-z0-9]+]]: i64 {launch.path = [1]}, %[[J:[a-z0-9]+]]: i64
  // CHECK:       %[[ROW:.*]] = arith.muli %[[I]], %[[COLUMNS]]
  // CHECK:       %[[SUM:.*]] = arith.addi %[[J]], %[[ROW]]
  // CHECK:       %[[OFFSET:.*]] = arith.index_cast %[[SUM]]
  // CHECK:       %[[ELEMENT:.*]] = memref.reinterpret_cast %{{.*}} to offset: [%[[OFFSET]]]
  // CHECK:       memref.store %{{.*}}, %[[ELEMENT]][]
  gpu.func @row(%a: memref<?x?xf32, #global>, %i: index, %j: index, %x: f32) kernel {
    %c1 = arith.constant 1 : index
    %columns = memref.dim %a, %c1 : memref<?x?xf32, #global>
    %row = memref.subview %a[%i, 0] [1, %columns] [1, 1]
        : memref<?x?xf32, #global> to memref<?xf32, strided<[1], offset: ?>, #global>
    memref.store %x, %row[%j] : memref<?xf32, strided<[1], offset: ?>, #global>
    gpu.return
  }

  // What the type says takes no argument.
  // CHECK-LABEL: gpu.func @static
  // CHECK-NOT:   launch.role
  // CHECK:       func.call @use(%c5)
  gpu.func @static(%a: memref<3x5xf32, #global>) kernel {
    %c1 = arith.constant 1 : index
    %columns = memref.dim %a, %c1 : memref<3x5xf32, #global>
    func.call @use(%columns) : (index) -> ()
    gpu.return
  }

  // CHECK-LABEL: gpu.func @local
  // CHECK:       llvm.alloca {{.*}} !llvm.array<6 x f32>
  // CHECK:       unit: local_bytes = 24
  gpu.func @local(%i: index, %x: f32) kernel {
    %a = memref.alloca() : memref<2x3xf32>
    memref.store %x, %a[%i, %i] : memref<2x3xf32>
    gpu.return
  }
}
