"""The code behind the commands in tools/. It needs only Python's standard library."""
