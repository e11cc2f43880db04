"""The range analysis: an interval and a linear form for each integer."""
