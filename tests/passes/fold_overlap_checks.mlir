// RUN: opt -p fold-overlap-checks | FileCheck --check-prefixes=CHECK,UNCHECKED
// RUN: opt -p fold-overlap-checks --fact prechecked | FileCheck --check-prefixes=CHECK,PRECHECKED

// CHECK-LABEL: gpu.func @argument_and_local
// CHECK:       func.call @use(%c4611686018427387904_i64)
// CHECK-NOT:   precondition
gpu.module @m {
  func.func private @use(i64)
  gpu.func @argument_and_local(%a: !llvm.ptr<1>) kernel {
    %c1 = arith.constant 1 : i32
    %local = llvm.alloca %c1 x !llvm.array<4 x f32> : (i32) -> !llvm.ptr
    %x = llvm.ptrtoint %a : !llvm.ptr<1> to i64
    %y = llvm.ptrtoint %local : !llvm.ptr to i64
    %distance = arith.subi %x, %y {numba_spirv.distance} : i64
    func.call @use(%distance) : (i64) -> ()
    gpu.return
  }
}

// -----

// They may overlap, unless the launcher has looked.
// CHECK-LABEL: gpu.func @two_arguments
// UNCHECKED:   arith.subi
// PRECHECKED:  func.call @use(%c4611686018427387904_i64)
// PRECHECKED:  precondition = {{.*}}({0} + {1} * 4 <= {2} or {2} + {3} * 4 <= {0})
gpu.module @m {
  func.func private @use(i64)
  gpu.func @two_arguments(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>) kernel {
    %x = llvm.ptrtoint %a : !llvm.ptr<1> to i64
    %y = llvm.ptrtoint %b : !llvm.ptr<1> to i64
    %distance = arith.subi %x, %y {numba_spirv.distance} : i64
    func.call @use(%distance) : (i64) -> ()
    gpu.return
  }
}

// -----

// CHECK-LABEL: gpu.func @perhaps_the_same
// CHECK:       arith.subi
// CHECK-NOT:   precondition
gpu.module @m {
  func.func private @use(i64)
  gpu.func @perhaps_the_same(%a: !llvm.ptr<1>, %b: !llvm.ptr<1>, %p: i1) kernel {
    %either = arith.select %p, %a, %b : !llvm.ptr<1>
    %x = llvm.ptrtoint %a : !llvm.ptr<1> to i64
    %y = llvm.ptrtoint %either : !llvm.ptr<1> to i64
    %distance = arith.subi %x, %y {numba_spirv.distance} : i64
    func.call @use(%distance) : (i64) -> ()
    gpu.return
  }
}

// -----

// A difference that the program itself asks for keeps its value.
// CHECK-LABEL: gpu.func @unmarked
// CHECK:       arith.subi
gpu.module @m {
  func.func private @use(i64)
  gpu.func @unmarked(%a: !llvm.ptr<1>) kernel {
    %c1 = arith.constant 1 : i32
    %local = llvm.alloca %c1 x !llvm.array<4 x f32> : (i32) -> !llvm.ptr
    %x = llvm.ptrtoint %a : !llvm.ptr<1> to i64
    %y = llvm.ptrtoint %local : !llvm.ptr to i64
    %distance = arith.subi %x, %y : i64
    func.call @use(%distance) : (i64) -> ()
    gpu.return
  }
}
