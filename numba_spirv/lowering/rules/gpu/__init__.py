"""Rules for threads, warps, atomics and kinds of memory."""
