"""Lowers matrix tiles: on the CPU to calls for a whole warp, and else to code for each lane."""
