"""What came of one script or command."""

import collections
import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

HANG_SECONDS = 900
Process = collections.namedtuple("Process", "pid name arguments")


class Run:
    """Reads the job's files at each use, so it can watch a job that is still running."""

    def __init__(self, folder):
        self.folder = folder
        self.status = None
        self.process = None

    def _read(self, name):
        path = self.folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    def _outcome(self, key):
        return json.loads(self._read("outcome.json") or "{}").get(key)

    def wait(self):
        try:
            self.status = self.process.wait(HANG_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"the job hangs\n{self}") from None
        return self

    def wait_until(self, condition):
        deadline = time.monotonic() + HANG_SECONDS
        while not condition():
            assert self.process.poll() is None, f"the job ended too early\n{self}"
            assert time.monotonic() < deadline, f"the job hangs\n{self}"
            time.sleep(0.02)

    def kill(self):
        """Kills a started job with its process group, if it still runs."""
        if self.process and self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    @property
    def stdout(self):
        return self._read("stdout")

    @property
    def stderr(self):
        return self._read("stderr")

    @property
    def output(self):
        return self.stdout + self.stderr

    def succeeded(self):
        assert self.status == 0, f"the job failed\n{self}"
        return self

    def failed_with(self, text):
        assert self.status != 0, f"the job should have failed\n{self}"
        assert text in self.output, f"the job failed without saying {text!r}\n{self}"
        return self

    @property
    def result(self):
        """The script's variable `result`. The script must have succeeded."""
        return self.succeeded()._outcome("result")

    @property
    def error(self):
        """The script's exception: `types`, `text`, `log`, and a BuildError's `to_dict()`."""
        error = self._outcome("error")
        assert error, f"the script should have raised\n{self}"
        return error

    @property
    def report(self):
        """`last_report().to_dict()` when the script ended, or None."""
        return self._outcome("report")

    @property
    def repairs(self):
        """The codes of the report's applied repairs."""
        repairs = (self.report or {}).get("repairs", [])
        return [repair["code"] for repair in repairs if repair["outcome"] == "applied"]

    @property
    def notices(self):
        """The codes of the repairs that were announced."""
        return re.findall(r"torchmend: repaired \[([\w-]+)\]", self.output)

    @property
    def warnings(self):
        return re.findall(r"torchmend: warning\[([\w-]+)\]", self.output)

    @property
    def processes(self):
        records = [record.split("\x1f") for record in self._read("processes").split("\x1e")[:-1]]
        return [Process(int(pid), Path(program).name, rest) for pid, program, *rest in records]

    def compile_commands(self, source):
        """The arguments of each real compile of a file with this name."""
        return [process.arguments for process in self.processes if _source_of(process) == source]

    @property
    def compiles(self):
        """How often each file was really compiled, by name. torchmend's probes are left out."""
        sources = filter(None, map(_source_of, self.processes))
        return collections.Counter(s for s in sources if not s.startswith("torchmend_probe"))

    def __repr__(self):
        streams = f"--- stdout\n{self.stdout[-5000:]}\n--- stderr\n{self.stderr[-7000:]}"
        return f"status {self.status}, files in {self.folder}\n{streams}"


def is_running(pid):
    """A zombie counts as gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def wait_until_gone(pid):
    """For a process that would otherwise run for minutes."""
    deadline = time.monotonic() + 60
    while is_running(pid):
        assert time.monotonic() < deadline, f"process {pid} lives on"
        time.sleep(0.02)


def _source_of(process):
    # A narrowed compile names its source only while it is preprocessed.
    narrows = any(word.endswith("/whole.ii") for word in process.arguments)
    if not narrows and {"-E", "-M", "-MM", "--dryrun", "-dryrun"} & set(process.arguments):
        return None
    if process.name == "nvcc":
        suffixes = (".cu",)
    elif process.name == "cc1plus" or process.name.startswith("clang"):
        suffixes = (".cpp", ".cc")
    else:
        return None
    name = next((Path(word).name for word in process.arguments if word.endswith(suffixes)), "")
    # nvcc hands its own intermediate file to the host compiler.
    return None if ".cudafe1." in name else name
