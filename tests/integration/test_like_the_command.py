"""A job under `torchmend run` has the files, signals and terminal of the job alone."""

import os
import signal
import time

import pytest

from harness.run import wait_until_gone

RUN = ("torchmend", "run", "--")
SUPERVISED = ("torchmend", "run", "--report", "report.json", "--")
LISTENER = """
import os, signal, sys, time
for number in map(int, sys.argv[1:]):
    signal.signal(number, lambda number, _: os.write(1, b"%d " % number))
print(os.getpid(), flush=True)
while not os.path.exists("stop"):
    time.sleep(0.01)
"""
# Runs its arguments on a terminal, types a password when asked, and prints what was shown.
TYPIST = """
import os, pty, sys, time
child, terminal = pty.fork()
if child == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
shown = b""
try:
    while piece := os.read(terminal, 4096):
        shown += piece
        if b"Password: " in piece:
            time.sleep(0.3)
            os.write(terminal, b"hunter2\\n")
except OSError:
    sys.stdout.buffer.write(shown)
"""

# The declarations spare the machine curses' headers. It tells if the echo is on in the end.
CURSES_THEN_PASSWORD = """
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>
void* initscr(void);
int endwin(void);
int main(void) {
  initscr();
  usleep(300000);
  endwin();
  const size_t length = strlen(getpass("Password: "));
  struct termios modes;
  usleep(300000);
  tcgetattr(0, &modes);
  printf("%zu, echo %d\\n", length, (modes.c_lflag & ECHO) != 0);
}
"""


def listening(machine, *numbers):
    script = machine.write("listener.py", LISTENER)
    start = ("env", "--default-signal", *SUPERVISED, "python", script)
    job = machine.start_command(*start, *(str(int(number)) for number in numbers))
    job.wait_until(lambda: "\n" in job.stdout)
    return job


def test_a_script_takes_the_place_of_run(machine):
    job = machine.start_command(*RUN, "python", "-c", "import os; print(os.getpid())")
    assert int(job.wait().succeeded().stdout) == job.process.pid


@pytest.mark.parametrize(
    "line",
    [
        "RUN sh -c 'echo x' > /dev/full",
        "RUN sh -c 'echo ab; echo c | dd bs=1 seek=5 status=none' > f; od -c f",
        "env --ignore-signal=CHLD RUN false",
        "echo 'echo $1' > plain; chmod +x plain; RUN ./plain word",
        'ulimit -n 2048; for i in {3..1100}; do eval "exec $i</dev/null"; done; RUN echo a | cat',
        "mkdir -p own; echo 'x = 1' > own/dataclasses.py; PYTHONPATH=own RUN echo a",
        "RUN sh -c 'kill -SEGV $$' 2>&1 | cat; RUN sh -c 'kill -KILL $$'",
        "env -u LANG RUN sh -c 'echo $LC_CTYPE'",
        "env --default-signal RUN grep -E 'SigBlk|SigIgn' /proc/self/status",
    ],
)
def test_the_same_output_and_status(machine, line):
    alone, under = (
        machine.command("bash", "-c", line.replace("RUN", " ".join(start)) + "\nexit $?")
        for start in ((), RUN)
    )
    assert (under.stdout, under.status) == (alone.stdout, alone.status), under


def test_a_job_outlives_a_full_log_disk(machine):
    machine.mount_tmpfs(machine.root / "logs", size="4k")
    job = "for i in 1 2 3; do printf %9999s || echo full >&2; sleep 0.1; done; echo lived >&2"
    run = machine.command("sh", "-c", f"torchmend run -- sh -c '{job}' > ../logs/job").succeeded()
    assert run.stderr.endswith("full\nlived\n")


@pytest.mark.parametrize("name", ["SIGINT", "SIGURG", "SIGXCPU", "SIGALRM", "SIGUSR1"])
def test_a_signal_is_heard_once(machine, name):
    number = signal.Signals[name].value
    job, sent = listening(machine, number), []
    for send in (os.killpg, os.kill):
        send(job.process.pid, number)
        sent.append(str(number))
        job.wait_until(lambda: len(job.stdout.split()) > len(sent))
        time.sleep(0.2)  # for a second copy, which must not come
    machine.write("stop", "")
    assert job.wait().succeeded().stdout.split()[1:] == sent


def test_kill_int_reaches_a_command_in_the_foreground_of_a_terminal(machine):
    """There the signal could be taken for a Ctrl-C, which the command has heard already."""
    job = "trap 'echo heard; exit' INT; kill -INT $PPID; for i in $(seq 50); do sleep 0.2; done"
    typist = ["python", machine.write("typist.py", TYPIST), "env", "--default-signal"]
    assert machine.command(*typist, *SUPERVISED, "sh", "-c", f"sleep 1; {job}").stdout == "heard\n"


def test_ctrl_c_stops_the_script_around_run(machine):
    script = "torchmend run -- sh -c 'echo started; exec sleep 600'; echo went on"
    job = machine.start_command("env", "--default-signal", "bash", "-c", script)
    job.wait_until(lambda: job.stdout)
    os.killpg(job.process.pid, signal.SIGINT)
    assert (job.wait().status, job.stdout) == (-signal.SIGINT, "started\n")


def test_a_job_that_was_stopped_goes_on(machine):
    job = listening(machine)
    os.killpg(job.process.pid, signal.SIGSTOP)
    time.sleep(1.2)
    os.killpg(job.process.pid, signal.SIGCONT)
    machine.write("stop", "")
    job.wait().succeeded()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_both_die_by_the_signal(machine, number):
    job = listening(machine)
    job.process.send_signal(number)
    assert job.wait().status == -number
    wait_until_gone(int(job.stdout))


def test_a_stalled_reader_does_not_hold_a_signal_up(machine):
    script = """
        import subprocess, time
        job = subprocess.Popen("torchmend run -- yes".split(), stdout=subprocess.PIPE)
        job.stdout.read(1)
        time.sleep(0.3)
        job.terminate()
        print(job.wait())
    """
    assert machine.command("python", machine.write("reader.py", script)).stdout == "-15\n"


@pytest.mark.parametrize("shell", [(), ("sh", "-c", 'exec "$@"', "sh")])
def test_a_password_after_curses_stays_hidden(machine, shell):
    screen = "curses.wrapper(lambda _: curses.napms(300))"
    asks = f"import curses, getpass; {screen}; print(len(getpass.getpass()))"
    typist = ["python", machine.write("typist.py", TYPIST)]
    shown = machine.command(
        *typist, *RUN, *shell, "python", "-c", asks, env={"TERM": "xterm"}
    ).stdout
    assert "hunter2" not in shown
    assert shown.endswith("7\n")


def test_a_password_after_curses_stays_hidden_in_a_c_program(machine):
    source = machine.write("asks.c", CURSES_THEN_PASSWORD)
    machine.command("gcc", source, "-l:libncursesw.so.6", "-o", "asks").succeeded()
    typist = ["python", machine.write("typist.py", TYPIST)]
    for start in ((), RUN):
        shown = machine.command(*typist, *start, "./asks", env={"TERM": "xterm"}).stdout
        assert "hunter2" not in shown
        assert shown.endswith("7, echo 1\n")


def test_an_empty_environment_stays_empty(machine):
    script = "import subprocess; subprocess.run(['/bin/sh', '-c', 'echo cmake $HOME'], env={})"
    assert machine.command(*SUPERVISED, "python", "-c", script).stdout == "cmake\n"
