"""Starts a job inside a made-up machine. Runs on the stack's Python, and not under pytest.

`launcher.py JOB.json` becomes the job's command. `launcher.py --serve` imports torch once, then
forks for each job file named on stdin, which spares every script the seconds of that import.
"""

import atexit
import ctypes
import json
import os
import runpy
import sys
import tempfile

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MOUNT_FLAGS = {"ro": 0x1, "noexec": 0x8, "rbind": 0x5000, "rprivate": 0x44000}
libc = ctypes.CDLL(None, use_errno=True)


def check(status, action):
    if status != 0:
        raise OSError(ctypes.get_errno(), f"{action}: {os.strerror(ctypes.get_errno())}")


def mount(source, target, kind, flags, data):
    bits = ctypes.c_ulong(sum(MOUNT_FLAGS[flag] for flag in flags))
    words = map(os.fsencode, (source, target, kind))
    check(libc.mount(*words, bits, os.fsencode(data)), f"mount on {target}")


def enter_private_mounts():
    user, group = os.geteuid(), os.getegid()
    check(libc.unshare(CLONE_NEWNS | (CLONE_NEWUSER if user else 0)), "unshare")
    if user:
        maps = {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}
        for name, content in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(content)
    mount("none", "/", "", ["rprivate"], "")


def enter(job_file):
    with open(job_file) as file:
        job = json.load(file)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in ((1, job["stdout"]), (2, job["stderr"])):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    enter_private_mounts()
    for arguments in job["mounts"]:
        mount(*arguments)
    os.chdir(job["cwd"])
    os.environ.clear()
    os.environ.update(job["env"])
    return job["command"]


def run_forked(job_file):
    status = 1
    try:
        os.setsid()
        _python, *sys.argv = enter(job_file)
        tempfile.tempdir = None
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        status = stop.code or 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def serve():
    import setuptools  # noqa: F401
    import torch  # noqa: F401

    # cpp_extension reads CUDA_HOME when it is imported, so each job must import it anew.
    assert "torch.utils.cpp_extension" not in sys.modules
    while job_file := sys.stdin.readline().strip():
        child = os.fork()
        if child == 0:
            run_forked(job_file)
        print(child, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        serve()
    else:
        command = enter(sys.argv[1])
        os.execvp(command[0], command)
