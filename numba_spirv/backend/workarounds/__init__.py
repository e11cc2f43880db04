"""One pass for each fault of a compiler that comes after ours.

Each names the compiler and its version, and has a test that shows the fault without it.
"""
