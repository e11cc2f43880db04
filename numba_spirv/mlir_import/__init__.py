"""Compiles a `gpu.module` that was written by hand, or by another compiler."""

from numba_spirv.mlir_import.client import STAGES, compile_mlir

__all__ = ["STAGES", "compile_mlir"]
