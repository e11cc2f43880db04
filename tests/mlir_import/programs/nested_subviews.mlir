// out[i] = cube[plane, first::step, 1:][row, ::2][i]
!cube = memref<4x12x16xf32, #spirv.storage_class<CrossWorkgroup>>
!plane = memref<?x15xf32, strided<[?, 1], offset: ?>, #spirv.storage_class<CrossWorkgroup>>
!row = memref<?xf32, strided<[2], offset: ?>, #spirv.storage_class<CrossWorkgroup>>

gpu.module @kernels {
  gpu.func @pick(%cube: !cube, %out: memref<8xf32, #gpu.address_space<global>>,
                 %plane: index, %first: index, %step: index, %row: index) kernel {
    %c12 = arith.constant 12 : index
    %span = arith.subi %c12, %first : index
    %rows = arith.ceildivui %span, %step : index
    %count = gpu.block_dim x
    %outer = memref.subview %cube[%plane, %first, 1] [1, %rows, 15] [1, %step, 1] : !cube to !plane
    %inner = memref.subview %outer[%row, 0] [1, %count] [1, 2] : !plane to !row
    %i = gpu.thread_id x
    %x = memref.load %inner[%i] : !row
    memref.store %x, %out[%i] : memref<8xf32, #gpu.address_space<global>>
    gpu.return
  }
}
