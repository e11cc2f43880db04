// RUN: opt -p share-addresses --target xe2 --fact small_arrays | FileCheck
// In a large array, the distance may not fit in 32 bits.
// RUN: opt -p share-addresses --target xe2 | FileCheck --check-prefix=LARGE

// LARGE-NOT: getelementptr inbounds
gpu.module @m {
  // CHECK-LABEL: gpu.func @the_next_row
  // CHECK:       %[[FIRST:.*]] = llvm.getelementptr %arg0
  // CHECK:       %[[N:.*]] = arith.extsi %arg2
  // CHECK:       %[[NEXT:.*]] = llvm.getelementptr inbounds %[[FIRST]][%[[N]]]
  // CHECK-NEXT:  llvm.load %[[NEXT]]
  gpu.func @the_next_row(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %n: i32, %test: i1) kernel {
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i32
    %one = arith.constant 1 : i32
    %row = arith.addi %t, %one : i32
    %here = arith.muli %t, %n : i32
    %below = arith.muli %row, %n : i32
    %x_wide = arith.extsi %here : i32 to i64
    %x_at = llvm.getelementptr %a[%x_wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %x = llvm.load %x_at : !llvm.ptr<1> -> f32
    %y_wide = arith.extsi %below : i32 to i64
    %y_at = llvm.getelementptr %a[%y_wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %y = llvm.load %y_at : !llvm.ptr<1> -> f32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @a_distance_that_threads_differ_in
  // CHECK-NOT:   getelementptr inbounds
  gpu.func @a_distance_that_threads_differ_in(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %n: i32, %test: i1) kernel {
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i32
    %twice = arith.addi %t, %t : i32
    %x_wide = arith.extsi %t : i32 to i64
    %x_at = llvm.getelementptr %a[%x_wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %x = llvm.load %x_at : !llvm.ptr<1> -> f32
    %y_wide = arith.extsi %twice : i32 to i64
    %y_at = llvm.getelementptr %a[%y_wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %y = llvm.load %y_at : !llvm.ptr<1> -> f32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @another_array
  // CHECK-NOT:   getelementptr inbounds
  gpu.func @another_array(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %n: i32, %test: i1) kernel {
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i32
    %later = arith.addi %t, %n : i32
    %x_wide = arith.extsi %t : i32 to i64
    %x_at = llvm.getelementptr %a[%x_wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %x = llvm.load %x_at : !llvm.ptr<1> -> f32
    %y_wide = arith.extsi %later : i32 to i64
    %y_at = llvm.getelementptr %b[%y_wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %y = llvm.load %y_at : !llvm.ptr<1> -> f32
    %again = llvm.load %x_at : !llvm.ptr<1> -> f32
    gpu.return
  }

  // An access that is skipped may be out of bounds by any distance.
  // CHECK-LABEL: gpu.func @after_a_guarded_access
  // CHECK-NOT:   getelementptr inbounds
  gpu.func @after_a_guarded_access(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %n: i32, %test: i1) kernel {
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i32
    %later = arith.addi %t, %n : i32
    cf.cond_br %test, ^guarded, ^rest
  ^guarded:
    %x_wide = arith.extsi %t : i32 to i64
    %x_at = llvm.getelementptr %a[%x_wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %x = llvm.load %x_at : !llvm.ptr<1> -> f32
    cf.br ^rest
  ^rest:
    %y_wide = arith.extsi %later : i32 to i64
    %y_at = llvm.getelementptr %a[%y_wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %y = llvm.load %y_at : !llvm.ptr<1> -> f32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @through_16_bits
  // CHECK-NOT:   getelementptr inbounds
  gpu.func @through_16_bits(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %n: i32, %test: i1) kernel {
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i32
    %later = arith.addi %t, %n : i32
    %short = arith.trunci %later : i32 to i16
    %wrapped = arith.extsi %short : i16 to i32
    %x_wide = arith.extsi %t : i32 to i64
    %x_at = llvm.getelementptr %a[%x_wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %x = llvm.load %x_at : !llvm.ptr<1> -> f32
    %y_wide = arith.extsi %wrapped : i32 to i64
    %y_at = llvm.getelementptr %a[%y_wide] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %y = llvm.load %y_at : !llvm.ptr<1> -> f32
    gpu.return
  }
}
