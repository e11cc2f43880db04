"""One pass for each fault of a compiler that comes after ours."""
