// RUN: opt -p prevent-barrier-merging,canonicalize | FileCheck
// RUN: opt -p canonicalize | FileCheck --check-prefix=WITHOUT

gpu.module @m {
  // CHECK-LABEL:   gpu.func @two
  // CHECK-COUNT-2: gpu.barrier
  // WITHOUT-LABEL: gpu.func @two
  // WITHOUT-NEXT:  gpu.barrier
  // WITHOUT-NEXT:  gpu.return
  gpu.func @two() kernel {
    gpu.barrier
    gpu.barrier
    gpu.return
  }

  // CHECK-LABEL: gpu.func @one
  // CHECK-NEXT:  gpu.barrier
  // CHECK-NEXT:  gpu.return
  gpu.func @one() kernel {
    gpu.barrier
    gpu.return
  }
}
