// RUN: opt -p renew-local-arrays | FileCheck

// The last turn's array is read after the next is made, so there are two buffers and a tag.
// CHECK-LABEL: gpu.func @kept
// CHECK:       memref.alloca() : memref<8xi64
// CHECK:       ^bb1(%{{.*}}: memref<4xi64, {{.*}}>, %[[TAG:.*]]: i32)
// CHECK:       arith.cmpi ne, %[[TAG]]
// CHECK:       memref.view

// CHECK-LABEL: gpu.func @read_first
// CHECK-NOT:   {{memref<8xi64|memref.view}}
// CHECK:       gpu.return
!array = memref<4xi64, #gpu.address_space<private>>
gpu.module @m {
  gpu.func @kept(%again: i1, %i: index) kernel {
    %first = memref.alloca() : !array
    cf.br ^loop(%first : !array)
  ^loop(%old: !array):
    %new = memref.alloca() : !array
    %x = memref.load %old[%i] : !array
    memref.store %x, %new[%i] : !array
    cf.cond_br %again, ^loop(%new : !array), ^end
  ^end:
    gpu.return
  }
  gpu.func @read_first(%again: i1, %i: index) kernel {
    %first = memref.alloca() : !array
    cf.br ^loop(%first : !array)
  ^loop(%old: !array):
    %x = memref.load %old[%i] : !array
    %new = memref.alloca() : !array
    memref.store %x, %new[%i] : !array
    cf.cond_br %again, ^loop(%new : !array), ^end
  ^end:
    gpu.return
  }
}
