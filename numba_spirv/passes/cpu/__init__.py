"""Passes by which one work-item comes to run many threads.

For the CPU device, in order: `number_threads`, `interchange_loops`, `outline_serial_blocks`,
`split_at_barriers`, `loop_over_threads` and `privatize_shared_memory`. `fold_blocks` uses the first
and the fourth for a GPU's block that is too large.
"""
