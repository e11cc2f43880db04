"""Kernels beside their OpenCL C twins. Run `python -m benchmarks`."""
