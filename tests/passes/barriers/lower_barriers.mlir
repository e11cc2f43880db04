// RUN: opt -p lower-barriers --target xe-hpg | FileCheck --implicit-check-not=gpu.barrier

gpu.module @m {
  // All threads of a block take the same way, so the barrier stays where it is.
  // CHECK-LABEL: gpu.func @whole_blocks
  // CHECK:       cf.cond_br %{{.*}}, ^bb1, ^bb2
  // CHECK-NEXT:  ^bb1:
  // CHECK-NOT:   cf.
  // CHECK:       func.call @_Z7barrierj
  // CHECK-NEXT:  cf.br ^bb2
  // CHECK-NEXT:  ^bb2:
  // CHECK-NEXT:  gpu.return
  gpu.func @whole_blocks(%n: i64) kernel {
    %id = gpu.block_id x
    %block = arith.index_cast %id : index to i64
    %inside = arith.cmpi slt, %block, %n : i64
    cf.cond_br %inside, ^wait, ^end
  ^wait:
    gpu.barrier
    cf.br ^end
  ^end:
    gpu.return
  }

  // Threads that skip the barrier must go on meeting the others, until all have finished.
  // CHECK-LABEL: gpu.func @some_threads
  // CHECK:       cf.br ^[[LOOP:bb[0-9]+]](
  // CHECK:       func.call @_Z7barrierj
  // CHECK:       cf.{{.*}} ^[[LOOP]](
  gpu.func @some_threads() kernel {
    %id = gpu.thread_id x
    %odd = arith.index_cast %id : index to i1
    cf.cond_br %odd, ^wait, ^end
  ^wait:
    gpu.barrier
    cf.br ^end
  ^end:
    gpu.return
  }
}
