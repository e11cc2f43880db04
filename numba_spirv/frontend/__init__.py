"""The Numba target: Python functions in, typed SSA IR out. Numba's internals are used here."""
