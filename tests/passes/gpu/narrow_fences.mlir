// RUN: opt -p narrow-fences --target xe2 --fact arrays_apart | FileCheck --check-prefixes=CHECK,APART
// RUN: opt -p narrow-fences --target xe2 | FileCheck --check-prefixes=CHECK,ANY

gpu.module @m {
  func.func private @_Z7barrierj(i32)
  func.func private @opaque(!llvm.ptr<1>)

  // CHECK-LABEL: gpu.func @reads_one_and_writes_another
  // APART:       @_Z7barrierj(%c1_i32
  // ANY:         @_Z7barrierj(%c3_i32
  gpu.func @reads_one_and_writes_another(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    %y = llvm.load %a : !llvm.ptr<1> -> i32
    func.call @_Z7barrierj(%both) : (i32) -> ()
    llvm.store %x, %b : i32, !llvm.ptr<1>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @only_reads
  // CHECK:       @_Z7barrierj(%c1_i32
  gpu.func @only_reads(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    %y = llvm.load %a : !llvm.ptr<1> -> i32
    func.call @_Z7barrierj(%both) : (i32) -> ()
    %z = llvm.load %a : !llvm.ptr<1> -> i32
    gpu.return
  }

  // The first barrier needs no fence, and those between the two accesses keep theirs.
  // CHECK-LABEL: gpu.func @reads_what_was_written
  // CHECK:       @_Z7barrierj(%c1_i32
  // CHECK:       @_Z7barrierj(%c3_i32
  // CHECK:       @_Z7barrierj(%c3_i32
  gpu.func @reads_what_was_written(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    func.call @_Z7barrierj(%both) : (i32) -> ()
    llvm.store %x, %a : i32, !llvm.ptr<1>
    func.call @_Z7barrierj(%both) : (i32) -> ()
    func.call @_Z7barrierj(%both) : (i32) -> ()
    %y = llvm.load %a : !llvm.ptr<1> -> i32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @overwrites_what_was_read
  // CHECK:       @_Z7barrierj(%c3_i32
  gpu.func @overwrites_what_was_read(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    %y = llvm.load %a : !llvm.ptr<1> -> i32
    func.call @_Z7barrierj(%both) : (i32) -> ()
    llvm.store %x, %a : i32, !llvm.ptr<1>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @reads_in_the_next_turn
  // CHECK:       @_Z7barrierj(%c3_i32
  gpu.func @reads_in_the_next_turn(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    cf.br ^loop
  ^loop:
    %y = llvm.load %a : !llvm.ptr<1> -> i32
    llvm.store %x, %a : i32, !llvm.ptr<1>
    func.call @_Z7barrierj(%both) : (i32) -> ()
    cf.cond_br %more, ^loop, ^done
  ^done:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @writes_either
  // CHECK:       @_Z7barrierj(%c3_i32
  gpu.func @writes_either(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    %either = arith.select %more, %a, %b : !llvm.ptr<1>
    llvm.store %x, %either : i32, !llvm.ptr<1>
    func.call @_Z7barrierj(%both) : (i32) -> ()
    %y = llvm.load %b : !llvm.ptr<1> -> i32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @writes_in_a_call
  // CHECK:       @_Z7barrierj(%c3_i32
  gpu.func @writes_in_a_call(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    func.call @opaque(%a) : (!llvm.ptr<1>) -> ()
    func.call @_Z7barrierj(%both) : (i32) -> ()
    %y = llvm.load %a : !llvm.ptr<1> -> i32
    gpu.return
  }

  // CHECK-LABEL: gpu.func @writes_through_a_loaded_pointer
  // CHECK:       @_Z7barrierj(%c3_i32
  gpu.func @writes_through_a_loaded_pointer(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    %p = llvm.load %b : !llvm.ptr<1> -> !llvm.ptr<1>
    llvm.store %x, %p : i32, !llvm.ptr<1>
    func.call @_Z7barrierj(%both) : (i32) -> ()
    %y = llvm.load %a : !llvm.ptr<1> -> i32
    gpu.return
  }
}

// -----

gpu.module @m {
  func.func private @_Z7barrierj(i32)
  func.func private @_Z21__spirv_MemoryBarrierii(i32, i32)

  // One thread publishes what its whole block wrote.
  // CHECK-LABEL: gpu.func @tells_another_block
  // CHECK:       @_Z7barrierj(%c3_i32
  gpu.func @tells_another_block(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    llvm.store %x, %a : i32, !llvm.ptr<1>
    func.call @_Z7barrierj(%both) : (i32) -> ()
    func.call @_Z21__spirv_MemoryBarrierii(%x, %x) : (i32, i32) -> ()
    llvm.store %x, %b : i32, !llvm.ptr<1>
    gpu.return
  }
}

// -----

gpu.module @m {
  func.func private @_Z7barrierj(i32)

  // CHECK-LABEL: gpu.func @polls
  // CHECK:       @_Z7barrierj(%c3_i32
  gpu.func @polls(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    llvm.store %x, %a : i32, !llvm.ptr<1>
    func.call @_Z7barrierj(%both) : (i32) -> ()
    %y = llvm.load volatile %b : !llvm.ptr<1> -> i32
    gpu.return
  }
}

// -----

gpu.module @m {
  func.func private @_Z7barrierj(i32)

  // CHECK-LABEL: gpu.func @takes_a_ticket
  // CHECK:       @_Z7barrierj(%c3_i32
  gpu.func @takes_a_ticket(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %x: i32, %more: i1) kernel {
    %both = arith.constant 3 : i32
    llvm.store %x, %a : i32, !llvm.ptr<1>
    func.call @_Z7barrierj(%both) : (i32) -> ()
    %ticket = llvm.atomicrmw add %b, %x monotonic : !llvm.ptr<1>, i32
    %next = arith.addi %ticket, %x : i32
    gpu.return
  }
}
