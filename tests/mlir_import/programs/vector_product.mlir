// Multiplies vectors, with a function from outside the module.
!vectors = memref<4xvector<4xf32>>

func.func @times(%x: vector<4xf32>, %y: vector<4xf32>) -> vector<4xf32> {
  %product = arith.mulf %x, %y : vector<4xf32>
  return %product : vector<4xf32>
}

gpu.module @kernels {
  gpu.func @product(%a: !vectors, %b: !vectors, %out: !vectors) kernel {
    %i = gpu.thread_id x
    %x = memref.load %a[%i] : !vectors
    %y = memref.load %b[%i] : !vectors
    %product = func.call @times(%x, %y) : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
    memref.store %product, %out[%i] : !vectors
    gpu.return
  }
}
