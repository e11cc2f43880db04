"""Passes that give barriers and waiting loops CUDA's meaning."""
