// RUN: not opt -p inline | FileCheck

gpu.module @m {
  // CHECK: again is recursive
  func.func private @again() {
    func.call @again() : () -> ()
    return
  }
  gpu.func @k() kernel {
    func.call @again() : () -> ()
    gpu.return
  }
}
