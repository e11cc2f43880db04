// Doubles a 32 x 32 matrix that starts `shift` bytes into a buffer.
module attributes {gpu.container_module} {
  func.func @main(%buffer: memref<8192xi8>, %shift: index) {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    gpu.launch_func @kernels::@double blocks in (%c32, %c32, %c1) threads in (%c1, %c1, %c1)
        args(%buffer : memref<8192xi8>, %shift : index)
    return
  }
  gpu.module @kernels attributes {
    spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Addresses, Int8, Int64, Kernel], []>,
                                         api=OpenCL, #spirv.resource_limits<>>
  } {
    gpu.func @double(%buffer: memref<8192xi8>, %shift: index) kernel attributes {
      known_block_size = array<i32: 1, 1, 1>, spirv.entry_point_abi = #spirv.entry_point_abi<>
    } {
      %row = gpu.block_id x
      %column = gpu.block_id y
      %matrix = memref.view %buffer[%shift][] : memref<8192xi8> to memref<32x32xf32>
      %x = memref.load %matrix[%row, %column] : memref<32x32xf32>
      %twice = arith.addf %x, %x : f32
      memref.store %twice, %matrix[%row, %column] : memref<32x32xf32>
      gpu.return
    }
  }
}
