// RUN: opt -p inline | FileCheck

// Calls go at every depth, with the functions. A declaration stays a call.
// CHECK-NOT:   func.func private @{{square|fourth}}
// CHECK-LABEL: gpu.func @nested
// CHECK-NEXT:  %[[SQUARE:.*]] = arith.mulf %arg0, %arg0
// CHECK-NEXT:  %[[FOURTH:.*]] = arith.mulf %[[SQUARE]], %[[SQUARE]]
// CHECK-NEXT:  func.call @use(%[[FOURTH]])
gpu.module @m {
  func.func private @use(f32)
  func.func private @square(%x: f32) -> f32 {
    %y = arith.mulf %x, %x : f32
    return %y : f32
  }
  func.func private @fourth(%x: f32) -> f32 {
    %y = func.call @square(%x) : (f32) -> f32
    %z = func.call @square(%y) : (f32) -> f32
    return %z : f32
  }
  gpu.func @nested(%x: f32) kernel {
    %y = func.call @fourth(%x) : (f32) -> f32
    func.call @use(%y) : (f32) -> ()
    gpu.return
  }
}

// -----

// @large grows to some 300 operations, so three copies would be too many.
// CHECK:       func.func private @large({{.*}}no_inline
// CHECK-NOT:   call
// CHECK-LABEL: gpu.func @thrice
// CHECK-COUNT-3: func.call @large
gpu.module @m {
  func.func private @small(%v0: f32) -> f32 {
    %v1 = math.sin %v0 : f32
    %v2 = math.sin %v1 : f32
    %v3 = math.sin %v2 : f32
    %v4 = math.sin %v3 : f32
    %v5 = math.sin %v4 : f32
    %v6 = math.sin %v5 : f32
    return %v6 : f32
  }
  func.func private @medium(%v0: f32) -> f32 {
    %v1 = func.call @small(%v0) : (f32) -> f32
    %v2 = func.call @small(%v1) : (f32) -> f32
    %v3 = func.call @small(%v2) : (f32) -> f32
    %v4 = func.call @small(%v3) : (f32) -> f32
    %v5 = func.call @small(%v4) : (f32) -> f32
    %v6 = func.call @small(%v5) : (f32) -> f32
    return %v6 : f32
  }
  func.func private @large(%v0: f32) -> f32 {
    %v1 = func.call @medium(%v0) : (f32) -> f32
    %v2 = func.call @medium(%v1) : (f32) -> f32
    %v3 = func.call @medium(%v2) : (f32) -> f32
    %v4 = func.call @medium(%v3) : (f32) -> f32
    %v5 = func.call @medium(%v4) : (f32) -> f32
    %v6 = func.call @medium(%v5) : (f32) -> f32
    %v7 = func.call @medium(%v6) : (f32) -> f32
    return %v7 : f32
  }
  gpu.func @thrice(%v0: f32) kernel {
    %v1 = func.call @large(%v0) : (f32) -> f32
    %v2 = func.call @large(%v1) : (f32) -> f32
    %v3 = func.call @large(%v2) : (f32) -> f32
    gpu.return
  }
}
