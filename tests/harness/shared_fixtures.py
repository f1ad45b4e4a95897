"""What the machines of one test session share, because it is slow to make."""

import os
import select
import signal
import subprocess
from pathlib import Path

from .run import HANG_SECONDS
from .toolkits import lay_out_toolkit

HERE = Path(__file__).parent
LAUNCHER = HERE / "launcher.py"


class ForkServer:
    def __init__(self, python):
        self._process = subprocess.Popen(
            [python, "-s", LAUNCHER, "--serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            # One thread only: a process with several cannot safely fork.
            env={"LANG": "C.UTF-8", "PATH": "/usr/bin:/bin", "OMP_NUM_THREADS": "1"},
        )

    def run(self, job_file):
        """Returns the job's exit status. One that hangs is killed."""
        replies = self._process.stdout
        self._process.stdin.write(os.fsencode(job_file) + b"\n")
        child = int(replies.readline())
        finished = False
        try:
            finished = bool(select.select([replies], [], [], HANG_SECONDS)[0])
        finally:
            if not finished:
                os.killpg(child, signal.SIGKILL)
        return int(replies.readline())

    def close(self):
        self._process.communicate()


class SharedFixtures:
    def __init__(self, folder):
        self._folder = folder
        self._servers = {}

    def server(self, python):
        if python not in self._servers:
            self._servers[python] = ForkServer(python)
        return self._servers[python]

    def toolkit(self, version):
        """A complete toolkit, in a folder that nothing searches. Tests must not change it."""
        home = self._folder / f"toolkit-{version}" / "cuda"
        return home if home.exists() else lay_out_toolkit(version, home)

    def process_logger(self):
        library = self._folder / "process_log.so"
        return library if library.exists() else build_native("process_log.cpp", library)

    def close(self):
        for server in self._servers.values():
            server.close()


def build_native(source, library, *flags):
    library.parent.mkdir(parents=True, exist_ok=True)
    command = ["g++", "-shared", "-fPIC", "-fno-exceptions", "-Wl,--as-needed", *flags]
    subprocess.run([*command, HERE / "native" / source, "-o", library], check=True)
    return library
