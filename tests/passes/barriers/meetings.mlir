// RUN: opt -p lower-barriers | FileCheck --implicit-check-not="call @numba_spirv.warp_mask"

gpu.module @m {
  func.func private @numba_spirv.warp_mask(i32)
  func.func private @_Z17sub_group_shufflejj(i32, i32) -> i32
  func.func private @use(i32)

  // Both shuffles become requests, which one shuffle serves after the barrier of each round.
  // CHECK-LABEL: gpu.func @one_mask
  // CHECK-NOT:   sub_group_shuffle
  // CHECK:       func.call @_Z7barrierj
  // CHECK:       func.call @_Z17sub_group_shufflemj
  gpu.func @one_mask(%x: i32) kernel {
    %left = arith.constant -1 : i32
    %right = arith.constant -1 : i32
    %id = gpu.thread_id x
    %odd = arith.index_cast %id : index to i1
    cf.cond_br %odd, ^left, ^right
  ^left:
    func.call @numba_spirv.warp_mask(%left) : (i32) -> ()
    %a = func.call @_Z17sub_group_shufflejj(%x, %x) : (i32, i32) -> i32
    func.call @use(%a) : (i32) -> ()
    gpu.return
  ^right:
    func.call @numba_spirv.warp_mask(%right) : (i32) -> ()
    %b = func.call @_Z17sub_group_shufflejj(%x, %x) : (i32, i32) -> i32
    func.call @use(%b) : (i32) -> ()
    gpu.return
  }

  // CHECK-LABEL:   gpu.func @two_masks
  // CHECK-NOT:     barrier
  // CHECK-COUNT-2: func.call @_Z17sub_group_shufflejj(%arg0, %arg0)
  gpu.func @two_masks(%x: i32) kernel {
    %left = arith.constant 0xAAAAAAAA : i32
    %right = arith.constant 0x55555555 : i32
    %id = gpu.thread_id x
    %odd = arith.index_cast %id : index to i1
    cf.cond_br %odd, ^left, ^right
  ^left:
    func.call @numba_spirv.warp_mask(%left) : (i32) -> ()
    %a = func.call @_Z17sub_group_shufflejj(%x, %x) : (i32, i32) -> i32
    func.call @use(%a) : (i32) -> ()
    gpu.return
  ^right:
    func.call @numba_spirv.warp_mask(%right) : (i32) -> ()
    %b = func.call @_Z17sub_group_shufflejj(%x, %x) : (i32, i32) -> i32
    func.call @use(%b) : (i32) -> ()
    gpu.return
  }
}
