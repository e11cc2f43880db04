// RUN: opt -p canonicalize | FileCheck

gpu.module @m {
  func.func private @use(i64)

  // Cutting this loop off makes `x + 1` use its own result, which MLIR alone folds without end.
  // CHECK-LABEL: gpu.func @dead_loop
  // CHECK-NEXT:  gpu.return
  gpu.func @dead_loop(%start: i64, %more: i1) kernel {
    %c1 = arith.constant 1 : i64
    %never = arith.cmpi ne, %c1, %c1 : i64
    cf.cond_br %never, ^head(%start : i64), ^end
  ^head(%x: i64):
    %next = arith.addi %x, %c1 : i64
    func.call @use(%next) : (i64) -> ()
    cf.cond_br %more, ^head(%next : i64), ^end
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @computed_twice
  // CHECK-NEXT:  %[[X:.*]] = arith.muli
  // CHECK-NEXT:  func.call @use(%[[X]])
  // CHECK-NEXT:  func.call @use(%[[X]])
  gpu.func @computed_twice(%a: i64) kernel {
    %x = arith.muli %a, %a : i64
    %y = arith.muli %a, %a : i64
    func.call @use(%x) : (i64) -> ()
    func.call @use(%y) : (i64) -> ()
    gpu.return
  }

  // Merging these blocks would make a block argument of the constants.
  // CHECK-LABEL: gpu.func @alike
  // CHECK-DAG:   func.call @use(%c1_i64)
  // CHECK-DAG:   func.call @use(%c2_i64)
  gpu.func @alike(%p: i1) kernel {
    %c1 = arith.constant 1 : i64
    %c2 = arith.constant 2 : i64
    cf.cond_br %p, ^yes, ^no
  ^yes:
    func.call @use(%c1) : (i64) -> ()
    gpu.return
  ^no:
    func.call @use(%c2) : (i64) -> ()
    gpu.return
  }
}
