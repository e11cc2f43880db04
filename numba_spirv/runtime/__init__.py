"""Devices, memory, streams and launches. Only this package imports dpctl, and only on first use."""
