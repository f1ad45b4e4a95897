"""Shows a package that `setup.py develop` has installed as the editable install that it is."""

from __future__ import annotations

import contextlib
import glob
import json
import os
from collections.abc import Iterator
from importlib.metadata import PathDistribution
from pathlib import Path


class Developed(PathDistribution):
    """Its metadata lies among its sources, and only a link to those lies in the environment."""

    def __init__(self, info: Path, project: Path, site: Path) -> None:
        super().__init__(info)
        self._project, self._site = project, site

    def read_text(self, filename: str | os.PathLike[str]) -> str | None:
        if filename == "direct_url.json":
            return json.dumps({"url": self._project.as_uri(), "dir_info": {"editable": True}})
        return super().read_text(filename)

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return self._site / path


def developed_in(site: Path) -> Iterator[Developed]:
    for link in glob.glob(f"{glob.escape(str(site))}/*.egg-link"):
        with contextlib.suppress(OSError, ValueError):
            # The second line leads from the metadata's folder to that of setup.py.
            folder, *way_up = Path(link).read_text("utf-8").strip().splitlines()
            for info in (site / folder).glob("*.egg-info"):
                yield Developed(info, site.joinpath(folder, *way_up).resolve(), site)
