"""Passes for the CPU device."""
