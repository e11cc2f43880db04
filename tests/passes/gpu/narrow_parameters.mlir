// RUN: opt -p narrow-parameters --target xe2 --fact small_arrays --fact small_ints={(2,)} | FileCheck
// RUN: opt -p narrow-parameters --target xe2 | FileCheck --check-prefix=LARGE

// CHECK:       gpu.func @k(%arg0: !llvm.ptr<1>, %arg1: i32 {launch.nbytes = 4 {{[^%]*}}%arg2: i32, %arg3: i64)
// CHECK:       %[[SIZE:.*]] = arith.extsi %arg1
// CHECK:       arith.addi %[[SIZE]], %arg3
// LARGE-NOT:   i32
gpu.module @m {
  gpu.func @k(%a: !llvm.ptr<1>, %n: i64 {launch.role = "size", launch.path = [0]},
              %small: i64, %any: i64) kernel {
    %sum = arith.addi %n, %any : i64
    gpu.return
  }
}
