"""Differential testing: random kernels, run on the device and in a sequential model."""
