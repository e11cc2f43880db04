"""Rewrites that only shorten a GPU's machine code. `benchmarks/arc.py` counts what they gain."""
