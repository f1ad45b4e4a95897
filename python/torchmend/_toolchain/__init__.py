"""Fetches the tools that a machine lacks. The core decides which, and how they are used."""
