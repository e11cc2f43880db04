// RUN: opt -p define-dpas --target xe2 --set target.is_host=True --set kernel.sub_group_size=16 | FileCheck
// RUN: opt -p define-dpas --target xe2 --set kernel.sub_group_size=16 | FileCheck --check-prefix=GPU

// CHECK-LABEL: gpu.func @product
// CHECK-NOT:   matrix_mad
// CHECK:       sub_group_shuffle
// CHECK:       arith.extsi {{.*}} : i8 to i32
// CHECK:       arith.extui {{.*}} : i8 to i32
// CHECK-NOT:   matrix_mad
// GPU:         call @_Z36intel_sub_group_i8_u8_matrix_mad_k32
gpu.module @m {
  func.func private @numba_spirv.whole_warp(i64) -> i1
  func.func private @_Z36intel_sub_group_i8_u8_matrix_mad_k32Dv2_sDv8_jDv2_i(vector<2xi16>, vector<8xi32>, vector<2xi32>) -> vector<2xi32>
  gpu.func @product(%a: vector<2xi16>, %b: vector<8xi32>, %c: vector<2xi32>) kernel {
    %d = func.call @_Z36intel_sub_group_i8_u8_matrix_mad_k32Dv2_sDv8_jDv2_i(%a, %b, %c) : (vector<2xi16>, vector<8xi32>, vector<2xi32>) -> vector<2xi32>
    gpu.return
  }
}
