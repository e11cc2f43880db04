// RUN: opt -p drop-unused-arguments | FileCheck
// Another launcher passes every argument that the file declares.
// RUN: opt -p drop-unused-arguments --portable | FileCheck --check-prefix=PORTABLE

// CHECK:    gpu.func @k(%arg0: !llvm.ptr<1> {launch.path = [1]}, %arg1: f32 {launch.path = [3]})
// PORTABLE: gpu.func @k(%arg0: i64, %arg1: !llvm.ptr<1>, %arg2: i32, %arg3: f32)
gpu.module @m {
  gpu.func @k(%unused: i64, %out: !llvm.ptr<1>, %spare: i32, %x: f32) kernel {
    llvm.store %x, %out : f32, !llvm.ptr<1>
    gpu.return
  }
}
