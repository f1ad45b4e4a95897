"""The entry point of the `torchmend` command."""

import os
import sys

from . import __version__
from ._protocol import HAS_CORE, entry_command


def main() -> None:
    # The user's PYTHONPATH is meant for their command, and may shadow the standard library.
    library = os.path.dirname(os.__file__)
    sys.path.sort(key=lambda folder: folder not in (library, os.path.join(library, "lib-dynload")))
    if not HAS_CORE:
        from ._coreless import command

        raise SystemExit(command.main(__version__))
    from ._protocol.state import is_core_remote, own_python, with_state

    if is_core_remote():  # `python -m torchmend`, in a Python that `torchmend run` has lent it to
        words = [*entry_command(own_python(), "torchmend.__main__"), *sys.argv[1:]]
        os.execve(words[0], words, with_state(os.environ, chosen_python=sys.executable))
    from . import _cli

    raise SystemExit(_cli.main())


if __name__ == "__main__":
    main()
