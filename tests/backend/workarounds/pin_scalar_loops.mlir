// RUN: opt -p pin-scalar-loops --target cpu | FileCheck
// RUN: opt -p pin-scalar-loops --target xe-hpg | FileCheck --check-prefix=GPU
// GPU-NOT: volatile

gpu.module @m {
  // CHECK-LABEL: gpu.func @scalars
  // CHECK:       llvm.load volatile
  gpu.func @scalars(%x: f32) kernel {
    cf.br ^turn(%x : f32)
  ^turn(%total: f32):
    %next = arith.addf %total, %x : f32
    cf.br ^turn(%next : f32)
  }

  // CHECK-LABEL: gpu.func @sometimes_nested
  // CHECK-COUNT-2: llvm.load volatile
  gpu.func @sometimes_nested(%x: f32, %nests: i1, %again: i1) kernel {
    cf.br ^turn(%x : f32)
  ^turn(%total: f32):
    %next = arith.addf %total, %x : f32
    cf.cond_br %nests, ^inner, ^latch
  ^inner:
    cf.cond_br %again, ^inner, ^latch
  ^latch:
    cf.br ^turn(%next : f32)
  }

  // CHECK-LABEL: gpu.func @vectors
  // CHECK-NOT:   volatile
  gpu.func @vectors(%x: vector<16xf32>) kernel {
    cf.br ^turn(%x : vector<16xf32>)
  ^turn(%total: vector<16xf32>):
    %next = arith.addf %total, %x : vector<16xf32>
    cf.br ^turn(%next : vector<16xf32>)
  }
}
