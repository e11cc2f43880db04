"""Rules for Python's own objects and statements."""
