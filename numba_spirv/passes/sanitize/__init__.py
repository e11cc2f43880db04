"""Makes a kernel log its accesses and meetings, for the host to look for races in."""
