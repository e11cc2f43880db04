"""The passes that give kernels their meaning and speed. `pipeline` lists them."""
