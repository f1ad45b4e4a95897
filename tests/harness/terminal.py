"""Runs a command on a terminal, and reads what a user would see there."""

import pyte

COLUMNS, LINES = 80, 12
# Prints all that the command shows, and types what is put into the file of its first argument.
RECORDER = f"""
import os, pty, select, sys, fcntl, struct, termios
child, terminal = pty.fork()
if child == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", {LINES}, {COLUMNS}, 0, 0))
    os.execvp(sys.argv[2], sys.argv[2:])
keys = open(sys.argv[1], "rb", buffering=0)
try:
    while True:
        os.write(terminal, keys.read())
        if select.select([terminal], [], [], 0.1)[0]:
            os.write(1, os.read(terminal, 4096))
except OSError:
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256)
"""


def lines_shown(output):
    """The lines that these bytes leave on the screen, after those that have scrolled away."""
    screen = pyte.HistoryScreen(COLUMNS, LINES, history=10_000)
    pyte.ByteStream(screen).feed(output)
    gone = ["".join(row[x].data for x in range(COLUMNS)) for row in screen.history.top]
    return "\n".join(line.rstrip() for line in gone + screen.display).rstrip().splitlines()


class Terminal:
    def __init__(self, machine, *command, env=None):
        self._keys = machine.write(machine.root / "keys", "")
        env = {"TERM": "xterm", **(env or {})}
        self.run = machine.start_command("python", "-c", RECORDER, self._keys, *command, env=env)
        self._seen = b"", []

    @property
    def lines(self):
        if (output := (self.run.folder / "stdout").read_bytes()) != self._seen[0]:
            self._seen = output, lines_shown(output)
        return self._seen[1]

    def wait_for(self, text):
        """Returns the lines as they were when one of them had this text."""
        self.run.wait_until(lambda: any(text in line for line in self.lines))
        return self._seen[1]

    def type(self, keys):
        with self._keys.open("a") as file:
            file.write(keys)
