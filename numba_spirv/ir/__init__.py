"""Helpers that build, read and edit MLIR. They know nothing of Numba."""
