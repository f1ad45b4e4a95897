"""Serves the core to a Python of another version than the one that it was compiled for.

The real module then runs in a *server*: a process of torchmend's own Python, which the first use
starts. `client.py` and `server.py` are the two ends of `channel.py`, and none of them lists the
core's functions.
"""

import os

from .._protocol import VARIABLE

# The program may change its variables before it needs the core.
first_variables = {VARIABLE: os.environ.get(VARIABLE, "")}


class LeftToTorch(Exception):
    """The core's own exception. An `except` clause takes only a real class."""
