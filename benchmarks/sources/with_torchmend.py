"""Imports torchmend, and has it write what became of each guess to the file in GUESS_LOG."""

import logging
import os

import torchmend  # noqa: F401

_logger = logging.getLogger("torchmend.ahead")
_logger.setLevel(logging.DEBUG)
_logger.propagate = False
_logger.addHandler(logging.FileHandler(os.environ["GUESS_LOG"]))
