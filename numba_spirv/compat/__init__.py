"""What lets numba.cuda programs run unchanged: its module tree, and the redirect to it."""
