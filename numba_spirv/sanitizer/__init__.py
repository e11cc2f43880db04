"""The host's side of `sanitize=True`: it checks the log that a kernel writes as it runs."""
