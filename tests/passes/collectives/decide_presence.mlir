// RUN: opt -p decide-presence | FileCheck

gpu.module @m {
  func.func private @numba_spirv.all_present() -> i1

  // CHECK-LABEL: gpu.func @blocks_return
  // CHECK:       arith.constant true
  // CHECK-NOT:   all_present
  gpu.func @blocks_return(%n: index) kernel {
    %block = gpu.block_id x
    %inside = arith.cmpi ult, %block, %n : index
    cf.cond_br %inside, ^fold, ^end
  ^fold:
    %all = func.call @numba_spirv.all_present() : () -> i1
    cf.br ^end
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @threads_return
  // CHECK:       arith.constant false
  gpu.func @threads_return(%n: index) kernel {
    %thread = gpu.thread_id x
    %inside = arith.cmpi ult, %thread, %n : index
    cf.cond_br %inside, ^fold, ^end
  ^fold:
    %all = func.call @numba_spirv.all_present() : () -> i1
    cf.br ^end
  ^end:
    gpu.return
  }
}
