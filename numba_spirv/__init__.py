"""Run Numba and numba.cuda kernels on Intel GPUs, through MLIR and SPIR-V."""

from numba_spirv._version import __version__

__all__ = ["__version__"]
