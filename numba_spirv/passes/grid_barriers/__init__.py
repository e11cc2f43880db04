"""Cuts a kernel at its grid-wide barriers, since no two blocks are sure to run at once."""
