"""Rules for NumPy's functions."""
