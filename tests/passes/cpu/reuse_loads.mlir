// RUN: opt -p reuse-loads --target cpu | FileCheck

gpu.module @m {
  // CHECK-LABEL: gpu.func @in_a_loop
  // CHECK:       llvm.load
  // CHECK-NOT:   llvm.load
  // CHECK:       llvm.store
  gpu.func @in_a_loop(%p: !llvm.ptr<1>, %q: !llvm.ptr<1>) kernel {
    %first = llvm.load %p : !llvm.ptr<1> -> i32
    cf.br ^head(%first : i32)
  ^head(%x: i32):
    %again = llvm.load %p : !llvm.ptr<1> -> i32
    %y = arith.addi %x, %again : i32
    %more = arith.cmpi slt, %x, %y : i32
    cf.cond_br %more, ^head(%y : i32), ^end
  ^end:
    llvm.store %y, %q : i32, !llvm.ptr<1>
    gpu.return
  }

  // The two arguments may be one array.
  // CHECK-LABEL:   gpu.func @written_on_one_way
  // CHECK-COUNT-2: llvm.load
  gpu.func @written_on_one_way(%p: !llvm.ptr<1>, %q: !llvm.ptr<1>, %c: i1) kernel {
    %first = llvm.load %p : !llvm.ptr<1> -> i32
    cf.cond_br %c, ^write, ^end
  ^write:
    llvm.store %first, %q : i32, !llvm.ptr<1>
    cf.br ^end
  ^end:
    %again = llvm.load %p : !llvm.ptr<1> -> i32
    gpu.return
  }

  // CHECK-LABEL:   gpu.func @written_in_the_last_turn
  // CHECK-COUNT-2: llvm.load
  gpu.func @written_in_the_last_turn(%p: !llvm.ptr<1>, %q: !llvm.ptr<1>, %c: i1) kernel {
    %first = llvm.load %p : !llvm.ptr<1> -> i32
    cf.br ^head
  ^head:
    %again = llvm.load %p : !llvm.ptr<1> -> i32
    llvm.store %again, %q : i32, !llvm.ptr<1>
    cf.cond_br %c, ^head, ^end
  ^end:
    gpu.return
  }

  // CHECK-LABEL:   gpu.func @polled
  // CHECK-COUNT-2: llvm.load
  gpu.func @polled(%p: !llvm.ptr<1>) kernel {
    %first = llvm.load %p : !llvm.ptr<1> -> i32
    %again = llvm.load volatile %p : !llvm.ptr<1> -> i32
    gpu.return
  }
}
