"""Numerical routines that the rules call."""
