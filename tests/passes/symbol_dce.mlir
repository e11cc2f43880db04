// RUN: opt -p symbol-dce | FileCheck --implicit-check-not=@uncalled

// CHECK: func.func private @called
// CHECK: gpu.func @k
gpu.module @m {
  func.func private @called()
  func.func private @uncalled()
  gpu.func @k() kernel {
    func.call @called() : () -> ()
    gpu.return
  }
}
