// RUN: opt -p flatten-memrefs,lower-tiles --target xe-hpg | FileCheck --check-prefixes=CHECK,EIGHT
// RUN: opt -p flatten-memrefs,lower-tiles --target xe2 | FileCheck --check-prefixes=CHECK,SIXTEEN
// RUN: opt -p flatten-memrefs,lower-tiles --target xe-lp | FileCheck --check-prefixes=CHECK,PLAIN
// RUN: opt -p flatten-memrefs,lower-tiles --target cpu | FileCheck --check-prefix=CPU

!halves = memref<16x16xf16, #gpu.address_space<global>>
!floats = memref<16x16xf32, #gpu.address_space<global>>
!left = !gpu.mma_matrix<16x16xf16, "AOp">
!right = !gpu.mma_matrix<16x16xf16, "BOp">
!total = !gpu.mma_matrix<16x16xf32, "COp">

// CHECK-LABEL: gpu.func @product
// CHECK-NOT:     barrier
// EIGHT-COUNT-2: call @_Z38intel_sub_group_f16_f16_matrix_mad_k16Dv4_iDv8_iDv4_f
// SIXTEEN:       call @_Z38intel_sub_group_f16_f16_matrix_mad_k16Dv8_sDv8_iDv8_f
// PLAIN-NOT:     matrix_mad
// PLAIN:         sub_group_shuffle
// PLAIN:         math.fma
// CHECK-NOT:     matrix_mad
// CHECK-NOT:     barrier
// CHECK:         gpu.return

// CPU-LABEL: gpu.func @product
// CPU-NOT:   sub_group
// CPU:       call @once_for_warp.mma.16x16xf32.k16
// CPU:       math.fma {{.*}} : vector<16xf32>
gpu.module @m {
  gpu.func @product(%a: !halves, %c: !floats) kernel {
    %0 = arith.constant 0 : index
    %x = gpu.subgroup_mma_load_matrix %a[%0, %0] {leadDimension = 16 : index} : !halves -> !left
    %y = gpu.subgroup_mma_load_matrix %a[%0, %0] {leadDimension = 16 : index} : !halves -> !right
    %z = gpu.subgroup_mma_load_matrix %c[%0, %0] {leadDimension = 16 : index} : !floats -> !total
    %r = gpu.subgroup_mma_compute %x, %y, %z : !left, !right -> !total
    gpu.subgroup_mma_store_matrix %r, %c[%0, %0] {leadDimension = 16 : index} : !total, !floats
    gpu.return
  }

  // Other lanes read the elements than wrote them. With matrix units those are other sub-groups.
  // CHECK-LABEL: gpu.func @transposes
  // CHECK:       memref.store
  // EIGHT:       gpu.barrier
  // SIXTEEN:     gpu.barrier
  // PLAIN:       sub_group_barrier
  // CHECK:       memref.load
  gpu.func @transposes(%a: !halves, %scratch: !floats, %c: !floats) kernel {
    %0 = arith.constant 0 : index
    %zero = arith.constant 0.0 : f32
    %x = gpu.subgroup_mma_load_matrix %a[%0, %0] {leadDimension = 16 : index} : !halves -> !left
    %y = gpu.subgroup_mma_load_matrix %a[%0, %0] {leadDimension = 16 : index} : !halves -> !right
    %z = gpu.subgroup_mma_constant_matrix %zero : !total
    %r = gpu.subgroup_mma_compute %x, %y, %z : !left, !right -> !total
    gpu.subgroup_mma_store_matrix %r, %scratch[%0, %0] {leadDimension = 16 : index} : !total, !floats
    %t = gpu.subgroup_mma_load_matrix %scratch[%0, %0] {leadDimension = 16 : index, transpose} : !floats -> !total
    gpu.subgroup_mma_store_matrix %t, %c[%0, %0] {leadDimension = 16 : index} : !total, !floats
    gpu.return
  }
}
