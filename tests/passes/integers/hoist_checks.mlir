// RUN: opt -p to-flat --target xe-hpc --fact prechecked --fact small_ints={(0,)} | FileCheck --check-prefixes=CHECK,HOISTED
// RUN: opt -p to-flat --target xe-hpc --fact small_ints={(0,)} | FileCheck --check-prefixes=CHECK,KEPT

// CHECK-LABEL: gpu.func @of_an_argument
// KEPT:        memref.atomic_rmw
// KEPT-NOT:    precondition
// HOISTED-NOT: memref.atomic_rmw
// HOISTED:     precondition = {{.*}}not ({0} == (7))
gpu.module @m {
  func.func private @numba_spirv.raise.0(i64)
  gpu.func @of_an_argument(%n: i64) kernel {
    %c7 = arith.constant 7 : i64
    %fails = arith.cmpi eq, %n, %c7 : i64
    cf.cond_br %fails, ^raise, ^end
  ^raise:
    func.call @numba_spirv.raise.0(%c7) : (i64) -> ()
    cf.br ^end
  ^end:
    gpu.return
  }
}

// -----

// CHECK-LABEL: gpu.func @of_memory
// CHECK:       memref.atomic_rmw
// CHECK-NOT:   precondition
#global = #gpu.address_space<global>
gpu.module @m {
  func.func private @numba_spirv.raise.0(i64)
  gpu.func @of_memory(%a: memref<i64, #global>) kernel {
    %c7 = arith.constant 7 : i64
    %n = memref.load %a[] : memref<i64, #global>
    %fails = arith.cmpi eq, %n, %c7 : i64
    cf.cond_br %fails, ^raise, ^end
  ^raise:
    func.call @numba_spirv.raise.0(%c7) : (i64) -> ()
    cf.br ^end
  ^end:
    gpu.return
  }
}
