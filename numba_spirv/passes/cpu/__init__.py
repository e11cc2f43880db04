"""The last stage for the CPU device: one work-item runs many threads, as explicit vector code.

In order: `number_threads`, `interchange_loops`, `outline_serial_blocks`, `split_at_barriers`,
`loop_over_threads` and `privatize_shared_memory`.
"""
