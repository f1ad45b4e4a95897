"""Runs builds with real tools on made-up machines. docs/testing.md describes how to use it."""

from .checks import assert_healthy, assert_refused, assert_repaired
from .machine import Machine
from .run import Run
from .stacks import CHECKOUT, Stack, tool

__all__ = [
    "CHECKOUT",
    "Machine",
    "Run",
    "Stack",
    "assert_healthy",
    "assert_refused",
    "assert_repaired",
    "tool",
]
