"""Commands that run aarch64 programs under qemu-user.

The kernel hands such programs to qemu through binfmt_misc. From Linux 6.7 on, each user namespace
can have a table of its own, so the registration ends with the command and the host never sees it.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

# An ELF file of 64 bits, little-endian, either fixed or position-independent, for machine 183.
_MAGIC = r"\x7fELF\x02\x01" + r"\x00" * 10 + r"\x02\x00\xb7\x00"
_MASK = r"\xff" * 6 + r"\x00" * 10 + r"\xfe\xff\xff\xff"

_REGISTER = """
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc || {
  echo "emulation needs binfmt_misc in a user namespace, which came with Linux 6.7" >&2
  exit 1
}
printf %s "$1" > /proc/sys/fs/binfmt_misc/register
shift
exec "$@"
"""
_ENTER = """
root=$1
shift
mount --rbind "$root" "$root"
while [ "$1" != -- ]; do
  mkdir -p "$root$1"
  mount --rbind "$1" "$root$1"
  shift
done
shift
exec unshare --root="$root" --wd="$PWD" "$@"
"""


def _prefix(qemu: Path) -> tuple[object, ...]:
    # F opens qemu at once, so that it need not exist under another root. P keeps argv[0].
    entry = f"|aarch64|M||{_MAGIC}|{_MASK}|{qemu / 'usr/bin/qemu-aarch64-static'}|FP"
    return ("unshare", "--map-root-user", "--mount", "sh", "-ec", _REGISTER, "sh", entry)


def on_host(qemu: Path, root: Path) -> tuple[object, ...]:
    """The words before a command of the host's that starts aarch64 programs, as uv does."""
    return (*_prefix(qemu), "env", f"QEMU_LD_PREFIX={root}")


def in_guest(qemu: Path, root: Path, shared: Iterable[Path]) -> tuple[object, ...]:
    """The words before a command that sees only the system in `root`, and the shared folders."""
    folders = sorted({Path("/dev"), Path("/proc"), Path("/sys"), *shared})
    return (*_prefix(qemu), "sh", "-ec", _ENTER, "sh", root, *folders, "--")
