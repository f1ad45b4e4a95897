"""Makes a machine one of several users: with a torch of their own, or with a real user ID."""

import shutil
import stat
import subprocess
from pathlib import Path

from .shared_fixtures import build_native
from .stacks import ROOT


def install_own_torch(user, name="own site"):
    """The same torch in another folder, with headers that were unpacked just now."""
    site = user.folder(name)
    headers = user.root / "headers"
    shutil.copytree(user.stack.torch_headers, headers, copy_function=shutil.copyfile)
    (site / "torch/include").mkdir(parents=True)
    user.bind(user.stack.site_packages, site)
    user.bind(headers, site / "torch/include")
    user.env["PYTHONPATH"] = site
    return headers


def folders_named_in(library, *users):
    content = Path(library).read_bytes()
    return [user.root.name for user in users if bytes(user.root) in content]


def become(user, number, group=None, umask="022"):
    """Gives the machine's files to this ID, and sets `user.login`, the words that run as it."""
    logger = user.env["LD_PRELOAD"] = user.root / "process_log.so"
    build_native("process_log.cpp", logger)
    _open_way_to(user, ROOT, user.stack.python.resolve().parents[1])
    subprocess.run(["chown", "-hR", f"{number}:{number}", user.root], check=True)
    groups = f"--groups={group}" if group else "--clear-groups"
    # The harness makes each job's folder later, as root.
    script = (
        f'chown -R {number} "${{HARNESS_PROCESS_LOG%/*}}" && umask {umask} && exec setpriv "$@"'
    )
    user.login = ("sh", "-c", script, "login", f"--reuid={number}", f"--regid={number}", groups)


def _open_way_to(user, *paths):
    """Jobs see a closed folder around a path, such as /root, as an open one with only that path."""
    stand_ins = {}
    for path in paths:
        closed = [folder for folder in path.parents if not folder.stat().st_mode & stat.S_IXOTH]
        if not closed:
            continue
        stand_ins[closed[-1]] = user.folder(f"open{closed[-1]}")
        user.bind(path, user.folder(f"open{path}"))
    for folder, stand_in in stand_ins.items():
        user.bind(stand_in, folder)
