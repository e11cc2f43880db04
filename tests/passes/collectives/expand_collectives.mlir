// RUN: opt -p expand-collectives --target xe-hpg | FileCheck --check-prefixes CHECK,GPU
// RUN: opt -p expand-collectives --target cpu | FileCheck --check-prefixes CHECK,CPU

gpu.module @m {
  func.func private @numba_spirv.fold.block.reduce.f32(f32) -> f32
  func.func private @numba_spirv.fold.warp.inclusive_scan.f32(f32) -> f32
  func.func private @add(%x: f32, %y: f32) -> f32 {
    %sum = arith.addf %x, %y : f32
    return %sum : f32
  }

  // A GPU's warps fold by shuffles. On the CPU, one thread folds what all have stored.
  // CHECK-LABEL: gpu.func @block
  // GPU-COUNT-5: sub_group_shuffle
  // CPU-NOT:     sub_group
  // CHECK:       memref.store
  // CHECK:       gpu.barrier
  // CPU-NOT:     sub_group
  // CHECK-NOT:   numba_spirv.fold
  // CHECK-LABEL: gpu.func @warp
  gpu.func @block(%x: f32) kernel {
    %sum = func.call @numba_spirv.fold.block.reduce.f32(%x) {combine = @add, plain} : (f32) -> f32
    gpu.return
  }

  // A warp needs neither memory nor a barrier.
  // CHECK-NOT:     {{memref|gpu.barrier}}
  // CHECK-COUNT-5: sub_group_shuffle
  // CHECK-NOT:     {{memref|gpu.barrier}}
  gpu.func @warp(%x: f32) kernel {
    %sums = func.call @numba_spirv.fold.warp.inclusive_scan.f32(%x) {combine = @add} : (f32) -> f32
    gpu.return
  }
}
