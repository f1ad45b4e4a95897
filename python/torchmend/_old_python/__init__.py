"""Reads a package's Python, without running it, for what its libraries have since removed."""
