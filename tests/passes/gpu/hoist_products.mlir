// RUN: opt -p hoist-products --target xe2 | FileCheck

gpu.module @m {
  func.func private @use(i32)

  // CHECK-LABEL: gpu.func @in_both_branches
  // CHECK-NEXT:  arith.muli %arg0, %arg1 : i32
  // CHECK-NEXT:  cf.cond_br
  // CHECK-NOT:   arith.muli
  gpu.func @in_both_branches(%row: i32, %n: i32, %test: i1) kernel {
    cf.cond_br %test, ^yes, ^no
  ^yes:
    %one = arith.muli %row, %n overflow<nsw> : i32
    func.call @use(%one) : (i32) -> ()
    gpu.return
  ^no:
    %other = arith.muli %row, %n : i32
    func.call @use(%other) : (i32) -> ()
    gpu.return
  }

  // CHECK-LABEL: gpu.func @different_products
  // CHECK-NEXT:  cf.cond_br
  // CHECK-COUNT-2: arith.muli
  gpu.func @different_products(%row: i32, %n: i32, %test: i1) kernel {
    cf.cond_br %test, ^yes, ^no
  ^yes:
    %one = arith.muli %row, %n : i32
    gpu.return
  ^no:
    %other = arith.muli %row, %row : i32
    gpu.return
  }
}
