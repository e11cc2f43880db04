// RUN: opt -p hide-wide-flags --target xe2 | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @extended
  // CHECK:       %[[NARROW:.*]] = arith.extui %arg0 : i1 to i32
  // CHECK:       %[[HIDDEN:.*]] = arith.addi %[[NARROW]]
  // CHECK-NEXT:  arith.extui %[[HIDDEN]] : i32 to i64
  // CHECK-NEXT:  arith.extsi %arg1
  gpu.func @extended(%flag: i1, %number: i32) kernel {
    %0 = arith.extui %flag : i1 to i64
    %1 = arith.extsi %number : i32 to i64
    gpu.return
  }

  // CHECK-LABEL: gpu.func @counted
  // CHECK:       gpu.block_dim x
  // CHECK:       %[[ONE:.*]] = arith.addi %{{.*}}, %c1_i64
  // CHECK-NEXT:  arith.addi %arg1, %[[ONE]]
  gpu.func @counted(%flag: i1, %count: i64) kernel {
    %one = arith.constant 1 : i64
    cf.cond_br %flag, ^more, ^end(%count : i64)
  ^more:
    %next = arith.addi %count, %one : i64
    cf.br ^end(%next : i64)
  ^end(%total: i64):
    gpu.return
  }

  // CHECK-LABEL: gpu.func @divided
  // CHECK-NOT:   {{(div|rem)[su]i .* i64}}
  // CHECK:       gpu.return
  gpu.func @divided(%x: i64, %y: i64) kernel {
    %0 = arith.divsi %x, %y : i64
    %1 = arith.remsi %x, %y : i64
    gpu.return
  }

  // CHECK-LABEL: gpu.func @loop_counter
  // CHECK-NOT:   gpu.block_dim
  gpu.func @loop_counter(%end: i64) kernel {
    %one = arith.constant 1 : i64
    cf.br ^loop(%one : i64)
  ^loop(%i: i64):
    %next = arith.addi %i, %one : i64
    %again = arith.cmpi slt, %next, %end : i64
    cf.cond_br %again, ^loop(%next : i64), ^done
  ^done:
    gpu.return
  }
}
