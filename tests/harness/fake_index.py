"""An index on loopback with two tiny torches and tiny extensions, for the real pip and uv."""

import base64
import functools
import http.server
import json
import shutil
import tarfile
import threading
import zipfile

from .shared_fixtures import HERE
from .stacks import tool

OLD, NEW = "1.0", "2.0"
PASSWORD = "hunter2"
# A uv project that needs the package in ./ext.
APP = """
[project]
name = "app"
version = "1"
requires-python = "==3.11.*"
dependencies = ["torch==1.0", "ext"]
[tool.uv.sources]
ext = {path = "ext"}
"""


class _Handler(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        """What lies below /private takes a password."""
        expected = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        if self.path.startswith("/private/") and self.headers["Authorization"] != expected:
            return self.send_error(401)
        return super().send_head()

    def log_message(self, *arguments):
        pass


class Index:
    def __init__(self, machine):
        self.machine, self.folder = machine, machine.folder("index")
        handler = functools.partial(_Handler, directory=self.folder)
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        machine.env["PATH"] += f":{tool('uv')}/bin"
        machine.env.update(PIP_INDEX_URL=self.url, UV_DEFAULT_INDEX=self.url)
        machine.env.update(PIP_DISABLE_PIP_VERSION_CHECK="1", PIP_NO_COMPILE="0", LD_PRELOAD=None)
        self.add_wheel("jinja2", "1.0")
        self.add_wheel("plain", "1.0")
        for version in (OLD, NEW):
            self.add_wheel("torch", version, "jinja2")

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def make_private(self, release):
        """Takes a file off the index, and gives a URL with the password that it then needs."""
        release.rename(self.machine.folder("index/private") / release.name)
        return f"{self.url.replace('//', f'//me:{PASSWORD}@')}/private/{release.name}"

    def add_wheel(self, name, version, *needs):
        info = f"{name}-{version}.dist-info"
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        files = {
            f"{name}/__init__.py": "from .version import __version__\n",
            f"{name}/version.py": f"__version__ = '{version}'\n",
            f"{info}/METADATA": "\n".join([*lines, *(f"Requires-Dist: {n}" for n in needs), ""]),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{each},,\n" for each in [*files, f"{info}/RECORD"])
        path = self.machine.folder(f"index/{name}") / f"{name}-{version}-py3-none-any.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            for inner, text in files.items():
                wheel.writestr(inner, text)
        return path

    def add_extension(self, name, requires=(), **facts):
        """It is then both a folder of the project and a source release on the index."""
        usual = {"needs": [], "least": OLD, "is_optional": False, "names_torch": False}
        facts = {"name": name, "preamble": "", **usual, **facts}
        folder = self.machine.write(f"{name}/facts.json", json.dumps(facts)).parent
        shutil.copy(HERE / "fake_backend.py", folder / "backend.py")
        system = (
            f'requires = {json.dumps(requires)}\nbuild-backend = "backend"\nbackend-path = ["."]'
        )
        self.machine.write(f"{name}/pyproject.toml", f"[build-system]\n{system}\n")
        path = self.machine.folder(f"index/{name}") / f"{name}-1.0.tar.gz"
        with tarfile.open(path, "w:gz") as release:
            release.add(folder, f"{name}-1.0")
        return path


class Environment:
    """An active virtual environment, with installer caches of its own."""

    def __init__(self, machine, name="one", torch=OLD, prefix=None):
        self.machine, self.root = machine, machine.folder(name)
        self.prefix, self.log = prefix or self.root / "venv", self.root / "builds"
        self.python = self.prefix / "bin/python"
        self.log.touch()
        self.env = {"VIRTUAL_ENV": self.prefix, "BUILD_LOG": self.log, "XDG_CACHE_HOME": self.root}
        self.env["PATH"] = f"{self.prefix}/bin:{machine.env['PATH']}"
        first = f"uv venv -q --python {machine.stack.python} {self.prefix}"
        self.shell(first + (f" && uv pip install -q torch=={torch}" if torch else "")).succeeded()
        (self.site,) = self.prefix.glob("lib/python*/site-packages")
        (self.site / "pip").symlink_to(machine.stack.site_packages / "pip")

    def shell(self, line, **env):
        return self.machine.command("bash", "-c", line, env={**self.env, **env})

    def run(self, line, **env):
        return self.shell(f"torchmend run --report {self.root}/report.json -- {line}", **env)

    @property
    def report(self):
        return json.loads((self.root / "report.json").read_text())

    @property
    def builds(self):
        """Each wheel that was built, as its name and the version of its torch."""
        return self.log.read_text().splitlines()

    def packages(self, site=None):
        """Without a local version, which names the torch that a package was built with."""
        folders = (site or self.site).glob("*.dist-info")
        return sorted(each.name.removesuffix(".dist-info").partition("+")[0] for each in folders)

    def loads(self, *names, site=""):
        return (
            self.shell(f"cd / && python -c 'import {', '.join(names)}'", PYTHONPATH=site).status
            == 0
        )
