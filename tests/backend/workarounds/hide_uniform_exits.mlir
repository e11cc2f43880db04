// RUN: opt -p hide-uniform-exits | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @some_threads
  // CHECK:       %[[DONE:.*]] = arith.cmpi sgt
  // CHECK:       gpu.global_id x
  // CHECK:       %[[HIDDEN:.*]] = arith.xori %[[DONE]]
  // CHECK-NEXT:  cf.cond_br %[[HIDDEN]]
  gpu.func @some_threads(%n: i64) kernel {
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i64
    %c1 = arith.constant 1 : i64
    cf.br ^head(%c1 : i64)
  ^head(%k: i64):
    %next = arith.addi %k, %c1 : i64
    %done = arith.cmpi sgt, %k, %n : i64
    %some = arith.cmpi slt, %t, %k : i64
    cf.cond_br %some, ^test, ^latch
  ^test:
    cf.cond_br %done, ^end, ^latch
  ^latch:
    cf.br ^head(%next : i64)
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @all_or_none
  // CHECK-NOT:   arith.xori
  gpu.func @all_or_none(%n: i64) kernel {
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i64
    %c1 = arith.constant 1 : i64
    cf.br ^head(%c1 : i64)
  ^head(%k: i64):
    %next = arith.addi %k, %c1 : i64
    %done = arith.cmpi sgt, %k, %n : i64
    %some = arith.cmpi slt, %n, %k : i64
    cf.cond_br %some, ^test, ^latch
  ^test:
    cf.cond_br %done, ^end, ^latch
  ^latch:
    cf.br ^head(%next : i64)
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @every_turn
  // CHECK-NOT:   arith.xori
  gpu.func @every_turn(%n: i64) kernel {
    %thread = gpu.thread_id x
    %t = arith.index_cast %thread : index to i64
    %c1 = arith.constant 1 : i64
    cf.br ^head(%c1 : i64)
  ^head(%k: i64):
    %next = arith.addi %k, %c1 : i64
    %done = arith.cmpi sgt, %k, %n : i64
    %some = arith.cmpi slt, %t, %k : i64
    cf.cond_br %some, ^step, ^test
  ^step:
    cf.br ^test
  ^test:
    cf.cond_br %done, ^end, ^latch
  ^latch:
    cf.br ^head(%next : i64)
  ^end:
    gpu.return
  }
}
