"""A compiler that stops at a known point, so that a test can act in the middle of a build."""


class Gate:
    """Holds each compile of `source` once it has read its files, until `open()`."""

    def __init__(self, machine, source="wkv_cpu.cpp"):
        self._reached, self._opened = machine.root / "gate-reached", machine.root / "gate-opened"
        machine.env["CXX"] = machine.write_program(
            "gated-g++",
            f"""
            /usr/bin/g++ "$@"; status=$?
            case "$*" in *" -c "*{source}*)
              touch {self._reached}
              while [ ! -e {self._opened} ]; do sleep 0.05; done ;;
            esac
            exit $status
            """,
        )

    def is_reached(self):
        return self._reached.exists()

    def open(self):
        self._opened.touch()
