// RUN: opt -p cut-at-grid-barriers | FileCheck
// RUN: opt -p cut-at-grid-barriers --fact one_block | FileCheck --check-prefix ONE

gpu.module @m {
  func.func private @numba_spirv.grid_barrier()
  func.func private @produce() -> f32
  func.func private @consume(f32, i32)

  // What was computed is saved and restored. What follows from the arguments is computed again.
  // CHECK-LABEL: gpu.func @cut
  // CHECK:       %[[SQUARE:.*]] = arith.muli %arg0, %arg0
  // CHECK-NOT:   grid_barrier
  // CHECK-DAG:   %[[MADE:.*]] = func.call @produce
  // CHECK-DAG:   llvm.store %[[MADE]]
  // CHECK-DAG:   %[[KEPT:.*]] = llvm.load {{.*}} -> f32
  // CHECK-DAG:   func.call @consume(%[[KEPT]], %[[SQUARE]])
  // ONE-LABEL:   gpu.func @cut
  // ONE-NEXT:    func.call @produce
  // ONE-NEXT:    arith.muli
  // ONE-NEXT:    gpu.barrier
  // ONE-NEXT:    func.call @consume
  gpu.func @cut(%n: i32) kernel {
    %x = func.call @produce() : () -> f32
    %square = arith.muli %n, %n : i32
    func.call @numba_spirv.grid_barrier() : () -> ()
    func.call @consume(%x, %square) : (f32, i32) -> ()
    gpu.return
  }

  // CHECK-LABEL: gpu.func @whole
  // CHECK-NEXT:  gpu.barrier
  // CHECK-NEXT:  gpu.return
  gpu.func @whole() kernel {
    gpu.barrier
    gpu.return
  }
}
