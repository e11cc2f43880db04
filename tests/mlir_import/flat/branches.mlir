// Where memrefs meet, only the parts in which they differ are passed on.

// CHECK-LABEL: gpu.func @chosen
// CHECK-SAME:  (%[[A:.*]]: !llvm.ptr<1>, %[[B:.*]]: !llvm.ptr<1>, %{{.*}}: i8, %{{.*}}: f32)
// CHECK:       %[[BASE:.*]] = arith.select %{{.*}}, %[[A]], %[[B]] : !llvm.ptr<1>
// CHECK-NOT:   arith.select
// CHECK:       builtin.unrealized_conversion_cast %[[BASE]]

// CHECK-LABEL: gpu.func @swapped
// CHECK:       ^bb1(%[[I:[0-9]+]]: i64, %[[P:[0-9]+]]: !llvm.ptr<1>, %[[Q:[0-9]+]]: !llvm.ptr<1>):
// CHECK:       builtin.unrealized_conversion_cast %[[P]]
// CHECK:       cf.br ^bb1(%{{[0-9]+}}, %[[Q]], %[[P]] :
!t = memref<4xf32>
gpu.module @m {
  gpu.func @chosen(%a: !t, %b: !t, %first: i1, %x: f32) kernel {
    %c = arith.select %first, %a, %b : !t
    affine.store %x, %c[1] : !t
    gpu.return
  }
  gpu.func @swapped(%a: !t, %b: !t, %n: index, %x: f32) kernel {
    %r:2 = affine.for %i = 0 to %n iter_args(%p = %a, %q = %b) -> (!t, !t) {
      affine.store %x, %p[%i] : !t
      affine.yield %q, %p : !t, !t
    }
    gpu.return
  }
}
