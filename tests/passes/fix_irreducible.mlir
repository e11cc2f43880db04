// RUN: opt -p fix-irreducible --target xe-hpg | FileCheck

gpu.module @m {
  func.func private @more() -> i1

  // Both ways into the cycle go to one header, with the number of their entry.
  // CHECK-LABEL: gpu.func @two_entries
  // CHECK:       cf.cond_br %arg0, ^[[HEADER:bb[0-9]+]](%c{{[01]}}_i32{{.*}}), ^[[HEADER]](%c{{[01]}}_i32
  gpu.func @two_entries(%p: i1) kernel {
    cf.cond_br %p, ^one, ^other
  ^one:
    %q = func.call @more() : () -> i1
    cf.cond_br %q, ^other, ^end
  ^other:
    cf.br ^one
  ^end:
    gpu.return
  }

  // CHECK-LABEL: gpu.func @one_entry
  // CHECK-NOT:   i32
  gpu.func @one_entry() kernel {
    cf.br ^one
  ^one:
    %q = func.call @more() : () -> i1
    cf.cond_br %q, ^other, ^end
  ^other:
    cf.br ^one
  ^end:
    gpu.return
  }
}
