"""Keeps a failed build's output on Windows, and has the core explain it. It repairs nothing."""
