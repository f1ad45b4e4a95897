"""The entry point of the `torchmend` command."""

import os
import sys

from . import __version__
from ._protocol import HAS_CORE


def main() -> None:
    # The user's PYTHONPATH is meant for their command, and may shadow the standard library.
    library = os.path.dirname(os.__file__)
    sys.path.sort(key=lambda folder: folder not in (library, os.path.join(library, "lib-dynload")))
    if not HAS_CORE:
        from ._coreless import command

        raise SystemExit(command.main(__version__))
    from . import _cli

    raise SystemExit(_cli.main())


if __name__ == "__main__":
    main()
