"""Makes of a function for one thread a function for several, which run as the lanes of vectors."""
