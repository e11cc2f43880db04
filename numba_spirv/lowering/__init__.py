"""Typed IR to MLIR (`rules`), MLIR to MLIR (`passes`), and LLVM IR to SPIR-V (`emit`)."""
