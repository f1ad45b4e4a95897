"""The former name of `shared_fixtures`, which two test files still import."""

from .shared_fixtures import HERE, build_native

__all__ = ["HERE", "build_native"]
