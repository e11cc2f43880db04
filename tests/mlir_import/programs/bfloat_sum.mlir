// Adds two 10 x 20 matrices of bf16 that lie one after the other in a byte buffer.
gpu.module @kernels {
  gpu.func @sum(%buffer: memref<800xi8>, %out: memref<10x20xbf16>) kernel {
    %c0 = arith.constant 0 : index
    %c400 = arith.constant 400 : index
    %a = memref.view %buffer[%c0][] : memref<800xi8> to memref<10x20xbf16>
    %b = memref.view %buffer[%c400][] : memref<800xi8> to memref<10x20xbf16>
    %i = gpu.global_id y
    %j = gpu.global_id x
    %x = memref.load %a[%i, %j] : memref<10x20xbf16>
    %y = memref.load %b[%i, %j] : memref<10x20xbf16>
    %sum = arith.addf %x, %y : bf16
    memref.store %sum, %out[%i, %j] : memref<10x20xbf16>
    gpu.return
  }
}
