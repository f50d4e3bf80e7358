"""The one kernel source, compiled once for each instruction set."""
