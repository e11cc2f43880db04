// RUN: opt -p flatten-blocks --target xe-hpg --set kernel.uses_warps | FileCheck
// RUN: opt -p flatten-blocks --target xe-hpg | FileCheck --check-prefix=KEPT

// CHECK-NOT: gpu.thread_id y
// CHECK:     arith.remui
// CHECK-NOT: gpu.thread_id y
// CHECK:     flat_block = True
// KEPT:      func.call @use(%thread_id_y)
gpu.module @m {
  func.func private @use(index)
  gpu.func @rows() kernel {
    %y = gpu.thread_id y
    func.call @use(%y) : (index) -> ()
    gpu.return
  }
}
