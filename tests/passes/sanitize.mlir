// RUN: opt -p sanitize,canonicalize --target cpu --set kernel.sanitize | FileCheck
// RUN: opt -p sanitize --target cpu | FileCheck --check-prefix=OFF

// OFF-NOT: append_to_log
gpu.module @m {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32} : !llvm.array<4 x i64>
  llvm.mlir.global internal @scratch() {addr_space = 3 : i32} : !llvm.array<4 x i64>
  func.func private @numba_spirv.declare(i64)

  // An array that is not declared is the compiler's own.
  // CHECK-LABEL: gpu.func @accesses
  // CHECK-NOT:   declare
  // CHECK:       call @numba_spirv.append_to_log
  // CHECK-NEXT:  llvm.load
  // CHECK-NEXT:  call @numba_spirv.append_to_log
  // CHECK-NEXT:  llvm.store
  // CHECK-NEXT:  llvm.store
  // CHECK-NEXT:  call @numba_spirv.append_to_log
  // CHECK-NEXT:  gpu.return
  gpu.func @accesses(%a: !llvm.ptr<1>) kernel {
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %scratch = llvm.mlir.addressof @scratch : !llvm.ptr<3>
    %address = llvm.ptrtoint %tile : !llvm.ptr<3> to i64
    func.call @numba_spirv.declare(%address) {name = "tile", itemsize = 8, shape = array<i64: 4>} : (i64) -> ()
    %x = llvm.load %a : !llvm.ptr<1> -> i64
    llvm.store %x, %tile : i64, !llvm.ptr<3>
    llvm.store %x, %scratch : i64, !llvm.ptr<3>
    gpu.return
  }

  // Only an atomic whose result is tested is followed by a record, that of an acquire.
  // CHECK-LABEL: gpu.func @atomics
  // CHECK:       call @numba_spirv.append_to_log
  // CHECK-NEXT:  llvm.atomicrmw add
  // CHECK-NEXT:  call @numba_spirv.append_to_log
  // CHECK-NEXT:  llvm.atomicrmw xchg
  // CHECK-NEXT:  call @numba_spirv.append_to_log
  // CHECK-NEXT:  arith.cmpi
  gpu.func @atomics(%a: !llvm.ptr<1>, %x: i32) kernel {
    %unused = llvm.atomicrmw add %a, %x monotonic : !llvm.ptr<1>, i32
    %old = llvm.atomicrmw xchg %a, %x monotonic : !llvm.ptr<1>, i32
    %same = arith.cmpi eq, %old, %x : i32
    cf.cond_br %same, ^store, ^end
  ^store:
    llvm.store %x, %a : i32, !llvm.ptr<1>
    cf.br ^end
  ^end:
    gpu.return
  }
}
