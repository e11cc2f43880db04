"""Analyses, which read the IR and edit nothing."""
