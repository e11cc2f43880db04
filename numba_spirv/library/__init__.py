"""Reductions, ufuncs and random numbers, written as ordinary kernels."""
