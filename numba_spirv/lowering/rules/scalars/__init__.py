"""Rules for numbers and other scalars."""
