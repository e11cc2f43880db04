// RUN: opt -p decline-vectorizer --emit llvm | FileCheck
// RUN: opt -p decline-vectorizer --emit llvm --set kernel.uses_warps | FileCheck --check-prefix=KEPT
// RUN: opt -p decline-vectorizer --emit llvm --target xe-hpg | FileCheck --check-prefix=KEPT

// CHECK:    define spir_kernel void @k() !vec_type_hint
// KEPT:     define spir_kernel void @k()
// KEPT-NOT: vec_type_hint
gpu.module @m {
  gpu.func @k() kernel {
    gpu.return
  }
}
