// RUN: opt -p trap-dynamic-shared --fact no_shared_bytes | FileCheck
// RUN: opt -p trap-dynamic-shared | FileCheck --check-prefix=GIVEN

// CHECK-LABEL: gpu.func @copy
// CHECK-NOT:   func.call
// CHECK:       memref.dim
// CHECK-NEXT:  memref.load
// CHECK:       func.call @numba_spirv.raise.0
// CHECK:       memref.store
// GIVEN-NOT:   func.call
!shared = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @copy(%a: memref<?xi8, #gpu.address_space<global>>, %i: index) kernel {
    %s = gpu.dynamic_shared_memory : !shared
    %size = memref.dim %s, %i : !shared
    %x = memref.load %a[%size] : memref<?xi8, #gpu.address_space<global>>
    memref.store %x, %s[%i] : !shared
    gpu.return
  }
}
