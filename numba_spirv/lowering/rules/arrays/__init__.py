"""Rules for arrays, their views and their elements."""
