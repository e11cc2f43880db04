"""`jit` and launches: the part that joins the compiler to the runtime."""
