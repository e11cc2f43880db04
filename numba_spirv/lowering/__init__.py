"""Lowers typed Numba IR to MLIR."""
