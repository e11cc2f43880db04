"""Programs about how threads part and meet. Their numbers stay small, so Python's own will do."""
