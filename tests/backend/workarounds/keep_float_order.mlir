// RUN: opt -p keep-float-order --target cpu | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @sum
  // CHECK:       llvm.load volatile
  gpu.func @sum(%x: f32) kernel {
    cf.br ^turn(%x : f32)
  ^turn(%total: f32):
    %next = arith.addf %total, %x : f32
    cf.br ^turn(%next : f32)
  }

  // CHECK-LABEL: gpu.func @fast_sum
  // CHECK-NOT:   volatile
  gpu.func @fast_sum(%x: f32) kernel {
    cf.br ^turn(%x : f32)
  ^turn(%total: f32):
    %next = arith.addf %total, %x fastmath<fast> : f32
    cf.br ^turn(%next : f32)
  }

  // CHECK-LABEL: gpu.func @elementwise
  // CHECK-NOT:   volatile
  gpu.func @elementwise(%a: !llvm.ptr<1>, %x: f32) kernel {
    cf.br ^turn(%a : !llvm.ptr<1>)
  ^turn(%p: !llvm.ptr<1>):
    %twice = arith.addf %x, %x : f32
    llvm.store %twice, %p : f32, !llvm.ptr<1>
    %next = llvm.getelementptr %p[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f32
    cf.br ^turn(%next : !llvm.ptr<1>)
  }
}
