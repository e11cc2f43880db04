"""Passes from MLIR to MLIR. `lowering.pipeline` lists them in order."""
