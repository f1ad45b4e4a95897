"""Describes the Python that runs it, as the fields of a `Target`.

It also runs as a script in a Python that torchmend is not installed in, so it imports none of ours.
"""

import os
import site
import sys
import sysconfig

MARK = "torchmend-python:"  # starts the line of JSON, as a sitecustomize may print too


def facts() -> "dict[str, object]":
    directory = os.path.realpath("/proc/self/cwd")
    # `python -m pip` has the project on its path, and a folder named torch there is not installed.
    folders = [path for path in sys.path if os.path.isabs(path) and path != directory]
    user_site = site.getusersitepackages() if site.ENABLE_USER_SITE else ""
    if user_site and user_site not in folders:
        folders.insert(0, user_site)  # a first `pip install --user` creates it
    paths = sysconfig.get_paths()
    has_mark = os.path.exists(os.path.join(paths["stdlib"], "EXTERNALLY-MANAGED"))
    return {
        "python": sys.executable,
        "prefix": sys.prefix,
        "folders": folders,
        "version": sys.version.split()[0],
        "base_prefix": sys.base_prefix,
        "include": sysconfig.get_path("include", scheme="posix_prefix"),
        "sites": [paths["purelib"], paths["platlib"]],
        "user_site": user_site,
        "is_managed": has_mark and sys.prefix == sys.base_prefix,
    }


if __name__ == "__main__":
    sys.path[:] = [each for each in sys.path if each != os.path.dirname(os.path.realpath(__file__))]
    if sys.version_info < (3, 9) or sys.implementation.name != "cpython":
        sys.exit("torchmend needs CPython 3.9 or later")
    import json
    from importlib.util import find_spec

    # Only this Python's own finders know of a torch that is installed as editable.
    if (torch := find_spec("torch")) and torch.origin:
        folder = os.path.dirname(os.path.dirname(torch.origin))
        sys.path += [] if folder in sys.path else [folder]
    print(MARK + json.dumps(facts()))
