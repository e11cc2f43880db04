// RUN: opt -p lower-raise | FileCheck

// Both raises jump to one handler, and the one with fewer values is padded.
// CHECK-LABEL: gpu.func @two_raises
// CHECK-NOT:   func.call
// CHECK-DAG:   cf.br ^[[HANDLER:bb[0-9]+]](%c7_i64, %c0_i64 : i64, i64)
// CHECK-DAG:   cf.br ^[[HANDLER]](%c8_i64, %arg2 : i64, i64)
// CHECK:       ^[[HANDLER]](
// CHECK:       memref.atomic_rmw assign
// CHECK-NOT:   {{memref.atomic_rmw|func.call}}

// CHECK-LABEL: gpu.func @no_raise
// CHECK-NEXT:  func.call @other
// CHECK-NEXT:  gpu.return
gpu.module @m {
  func.func private @numba_spirv.raise.0(i64)
  func.func private @numba_spirv.raise.1(i64, i64)
  func.func private @other()
  gpu.func @two_raises(%p: i1, %q: i1, %value: i64) kernel {
    %c7 = arith.constant 7 : i64
    %c8 = arith.constant 8 : i64
    cf.cond_br %p, ^first, ^next
  ^first:
    func.call @numba_spirv.raise.0(%c7) : (i64) -> ()
    cf.br ^next
  ^next:
    cf.cond_br %q, ^second, ^end
  ^second:
    func.call @numba_spirv.raise.1(%c8, %value) : (i64, i64) -> ()
    cf.br ^end
  ^end:
    gpu.return
  }
  gpu.func @no_raise() kernel {
    func.call @other() : () -> ()
    gpu.return
  }
}
