"""The public functions, reports and errors, and the way to the core."""
