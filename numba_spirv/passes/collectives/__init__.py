"""Passes that build reductions, scans and broadcasts of barriers and warp operations."""
