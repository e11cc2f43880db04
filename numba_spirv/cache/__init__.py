"""The disk cache of compiled kernels. Reading it needs neither type inference nor MLIR."""
