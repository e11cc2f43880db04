"""The module tree of `numba.cuda`."""
