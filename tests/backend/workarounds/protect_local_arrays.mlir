// RUN: opt -p protect-local-arrays | FileCheck --implicit-check-not=volatile

gpu.module @m {
  // CHECK-LABEL: gpu.func @own_index
  // CHECK:       %[[HIDDEN:.*]] = arith.xori
  // CHECK-NEXT:  llvm.getelementptr %{{.*}}[%[[HIDDEN]]]
  gpu.func @own_index(%x: i32) kernel {
    %c1 = arith.constant 1 : i32
    %table = llvm.alloca %c1 x !llvm.array<8 x i32> : (i32) -> !llvm.ptr
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i64
    %at = llvm.getelementptr %table[%t] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    llvm.store %x, %at : i32, !llvm.ptr
    gpu.return
  }

  // CHECK-LABEL: gpu.func @common_index
  // CHECK-NOT:   arith.xori
  gpu.func @common_index(%x: i32, %i: i64) kernel {
    %c1 = arith.constant 1 : i32
    %table = llvm.alloca %c1 x !llvm.array<8 x i32> : (i32) -> !llvm.ptr
    %at = llvm.getelementptr %table[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    llvm.store %x, %at : i32, !llvm.ptr
    gpu.return
  }

  // Stores of one repeated byte must not be seen to be neighbours.
  // CHECK-LABEL: gpu.func @only_filled
  // CHECK:       %[[HIDDEN:.*]] = arith.xori
  // CHECK-NEXT:  llvm.getelementptr {{.*}}[%[[HIDDEN]]]
  gpu.func @only_filled() kernel {
    %c1 = arith.constant 1 : i32
    %table = llvm.alloca %c1 x !llvm.array<8 x i32> : (i32) -> !llvm.ptr
    %ones = arith.constant -1 : i32
    %at = llvm.getelementptr %table[3] : (!llvm.ptr) -> !llvm.ptr, i32
    llvm.store %ones, %at : i32, !llvm.ptr
    gpu.return
  }

  // CHECK-LABEL: gpu.func @other_constant
  // CHECK-NOT:   arith.xori
  gpu.func @other_constant() kernel {
    %c1 = arith.constant 1 : i32
    %table = llvm.alloca %c1 x !llvm.array<8 x i32> : (i32) -> !llvm.ptr
    %at = llvm.getelementptr %table[3] : (!llvm.ptr) -> !llvm.ptr, i32
    llvm.store %c1, %at : i32, !llvm.ptr
    gpu.return
  }

  // CHECK-LABEL: gpu.func @filled_and_written
  // CHECK-NOT:   arith.xori
  gpu.func @filled_and_written(%x: i32) kernel {
    %c1 = arith.constant 1 : i32
    %table = llvm.alloca %c1 x !llvm.array<8 x i32> : (i32) -> !llvm.ptr
    %zero = arith.constant 0 : i32
    %at = llvm.getelementptr %table[3] : (!llvm.ptr) -> !llvm.ptr, i32
    llvm.store %zero, %at : i32, !llvm.ptr
    llvm.store %x, %table : i32, !llvm.ptr
    gpu.return
  }

  // Only a read that some threads skip is kept in bounds.
  // CHECK-LABEL: gpu.func @read_by_some
  // CHECK:       llvm.getelementptr %{{.*}}[%arg0]
  // CHECK:       %[[INSIDE:.*]] = arith.cmpi ult, %arg0, %c8_i64
  // CHECK:       %[[SAFE:.*]] = arith.select %[[INSIDE]], %arg0, %c0_i64
  // CHECK-NEXT:  llvm.getelementptr %{{.*}}[%[[SAFE]]]
  gpu.func @read_by_some(%i: i64) kernel {
    %c1 = arith.constant 1 : i32
    %table = llvm.alloca %c1 x !llvm.array<8 x i32> : (i32) -> !llvm.ptr
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i64
    %always = llvm.getelementptr %table[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %x = llvm.load %always : !llvm.ptr -> i32
    %some = arith.cmpi slt, %t, %i : i64
    cf.cond_br %some, ^read, ^end
  ^read:
    %at = llvm.getelementptr %table[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %y = llvm.load %at : !llvm.ptr -> i32
    cf.br ^end
  ^end:
    gpu.return
  }
}
