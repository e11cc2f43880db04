"""From flat IR to a SPIR-V binary."""
