// RUN: opt -p flatten-memrefs,lower-accesses,canonicalize --target xe-hpc | FileCheck --check-prefixes=CHECK,NATIVE --implicit-check-not=memref.
// RUN: opt -p flatten-memrefs,lower-accesses,canonicalize --target xe-lp | FileCheck --check-prefixes=CHECK,LOOP --implicit-check-not=memref.
// RUN: not opt -p flatten-memrefs,lower-accesses --set target.int64_atomics=False | FileCheck --check-prefix=REFUSED

#global = #gpu.address_space<global>
#shared = #gpu.address_space<workgroup>
gpu.module @m {
  // Only the array that is stored to counts as written.
  // CHECK-LABEL: gpu.func @copy
  // CHECK-SAME:  (%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1> {launch.written = true},
  // CHECK:       %[[FROM:.*]] = llvm.getelementptr inbounds %arg0[%arg2] {{.*}}, f32
  // CHECK:       %[[X:.*]] = llvm.load %[[FROM]] {alignment = 4 : i64}
  // CHECK:       %[[TO:.*]] = llvm.getelementptr inbounds %arg1[%arg2]
  // CHECK:       llvm.store %[[X]], %[[TO]] {alignment = 4 : i64}
  gpu.func @copy(%a: memref<9xf32, #global>, %b: memref<9xf32, #global>, %i: index) kernel {
    %x = memref.load %a[%i] : memref<9xf32, #global>
    memref.store %x, %b[%i] : memref<9xf32, #global>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @add_float
  // NATIVE:      llvm.atomicrmw fadd {{.*}} syncscope("device") monotonic
  // LOOP:        ^[[RETRY:bb[0-9]]](
  // LOOP:        arith.addf
  // LOOP:        llvm.cmpxchg {{.*}}, i32
  // LOOP:        cf.cond_br {{.*}} ^[[RETRY]](
  gpu.func @add_float(%a: memref<f32, #global>, %x: f32) kernel {
    %old = memref.atomic_rmw addf %x, %a[] : (f32, memref<f32, #global>) -> f32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @add_shared
  // CHECK:       llvm.atomicrmw add {{.*}} syncscope("workgroup") monotonic
  // REFUSED:     this device has no 64-bit atomics
  gpu.func @add_shared(%a: memref<i64, #shared>, %x: i64) kernel {
    %old = memref.atomic_rmw addi %x, %a[] : (i64, memref<i64, #shared>) -> i64
    gpu.return
  }

  // A compare-and-swap is not retried.
  // CHECK-LABEL: gpu.func @swap
  // CHECK-NEXT:  llvm.cmpxchg %arg0, %arg1, %arg2
  // CHECK-NEXT:  gpu.return
  gpu.func @swap(%a: memref<i32, #global>, %expected: i32, %new: i32) kernel {
    %found = memref.generic_atomic_rmw %a[] : memref<i32, #global> {
    ^update(%old: i32):
      %equal = arith.cmpi eq, %old, %expected : i32
      %next = arith.select %equal, %new, %old : i32
      memref.atomic_yield %next : i32
    }
    gpu.return
  }
}
