"""Passes that apply the range analysis."""
