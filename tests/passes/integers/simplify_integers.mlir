// RUN: opt -p simplify-integers,canonicalize --target xe-hpc | FileCheck --check-prefixes=CHECK,ANY
// RUN: opt -p simplify-integers,canonicalize --target xe-hpc --fact small_ints={(0,)} | FileCheck --check-prefixes=CHECK,SMALL

gpu.module @m {
  func.func private @use(i64)

  // The wrap of a negative index goes only if the index cannot be negative.
  // CHECK-LABEL: gpu.func @wrap
  // ANY:         arith.select
  // SMALL-NEXT:  func.call @use(%arg0)
  gpu.func @wrap(%i: i64, %n: i64) kernel {
    %c0 = arith.constant 0 : i64
    %negative = arith.cmpi slt, %i, %c0 : i64
    %sum = arith.addi %i, %n : i64
    %index = arith.select %negative, %sum, %i : i64
    func.call @use(%index) : (i64) -> ()
    gpu.return
  }

  // CHECK-LABEL: gpu.func @divide
  // ANY:         arith.divsi {{.*}} : i64
  // SMALL:       arith.divui {{.*}} : i32
  gpu.func @divide(%i: i64) kernel {
    %c3 = arith.constant 3 : i64
    %third = arith.divsi %i, %c3 : i64
    func.call @use(%third) : (i64) -> ()
    gpu.return
  }

  // Only a division by -1 can leave 32 bits.
  // CHECK-LABEL: gpu.func @divide_int32
  // ANY:         arith.divsi {{.*}} : i32
  // ANY:         arith.divsi {{.*}} : i64
  gpu.func @divide_int32(%x: i32, %y: i32) kernel {
    %c3 = arith.constant 3 : i64
    %dividend = arith.extsi %x : i32 to i64
    %divisor = arith.extsi %y : i32 to i64
    %third = arith.divsi %dividend, %c3 : i64
    %quotient = arith.divsi %dividend, %divisor : i64
    func.call @use(%third) : (i64) -> ()
    func.call @use(%quotient) : (i64) -> ()
    gpu.return
  }

  // A sum of small integers fits in 32 bits, and their product needs all 64.
  // CHECK-LABEL: gpu.func @widths
  // ANY-NOT:     {{nsw|i32}}
  // SMALL:       arith.addi {{.*}} overflow<nsw> : i32
  // SMALL:       arith.muli {{.*}} overflow<nsw> : i64
  gpu.func @widths(%i: i64) kernel {
    %sum = arith.addi %i, %i : i64
    %product = arith.muli %i, %i : i64
    func.call @use(%sum) : (i64) -> ()
    func.call @use(%product) : (i64) -> ()
    gpu.return
  }

  // CHECK-LABEL: gpu.func @global_id
  // CHECK:       gpu.global_id x
  // CHECK-NOT:   gpu.global_id
  // CHECK:       arith.addi
  gpu.func @global_id() kernel {
    %0 = gpu.block_id x
    %1 = gpu.block_dim x
    %2 = gpu.thread_id x
    %3 = gpu.thread_id y
    %block = arith.index_cast %0 : index to i64
    %size = arith.index_cast %1 : index to i64
    %x = arith.index_cast %2 : index to i64
    %y = arith.index_cast %3 : index to i64
    %first = arith.muli %block, %size : i64
    %same_axis = arith.addi %first, %x : i64
    func.call @use(%same_axis) : (i64) -> ()
    %other_axis = arith.addi %first, %y : i64
    func.call @use(%other_axis) : (i64) -> ()
    gpu.return
  }
}
