"""The version has one source, and tells today's code from the release."""

import re
from importlib import metadata

from packaging.version import Version

import torchmend
from harness import CHECKOUT, tool


def test_the_package_its_metadata_and_the_changelog_agree():
    assert metadata.version("torchmend") == torchmend.__version__
    newest = re.search(r"^## (\S+)", (CHECKOUT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert newest[1] == torchmend.__version__


def test_the_release_is_older():
    """test_cache.py relies on this to show that a new version keeps the cache of an old one."""
    (released,) = metadata.distributions(path=[str(tool("release"))])
    assert Version(released.version) < Version(torchmend.__version__)
