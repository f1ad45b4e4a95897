"""A real NFS server and its clients: guests with Debian's kernel, under qemu's software emulation.

Each guest has the host's root, read-only, as its own, so the stacks need no image. A client's
network is one socket pair to the server, and reaches nothing else.
"""

import os
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path

from .run import HANG_SECONDS
from .shared_fixtures import HERE
from .stacks import require, tool

# The one export, as each client mounts it with these versions of NFS.
MOUNTS = {4: Path("/mnt/4"), 3: Path("/mnt/3")}
DRIVERS = ("virtio_pci", "virtio_net", "9pnet_virtio", "9p")
# On a busy host the kernel's check of its timer may fail. The rest saves time.
KERNEL_OPTIONS = "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off cryptomgr.notests"

# The folder `work` stays writable and uncached, so that the host can watch the jobs' files.
INIT = """#!/busybox sh
set -e
for module in /modules/*; do /busybox insmod $module; done
/busybox mount -t 9p -o ro,msize=512000,cache=loose root /host
/busybox mount -t 9p -o msize=512000 work /host{work}
/busybox mount -t devtmpfs none /host/dev
/busybox mount -t proc none /host/proc
/busybox mount -t sysfs none /host/sys
/busybox mount -t tmpfs none /host/run
/busybox mount -t tmpfs none /host/mnt
exec /busybox switch_root /host {files}/bin/busybox sh -e {script}
"""
PREAMBLE = """
export PATH={files}/sbin:{files}/usr/sbin:/usr/bin:/bin LANG=C.UTF-8
hostname {name}
ip link set lo up
"""
SERVER = """
export LD_LIBRARY_PATH={files}/usr/lib/x86_64-linux-gnu:{files}/lib/x86_64-linux-gnu
for n in {networks}; do
  ip address add 10.0.$n.1/24 dev eth$n
  ip link set eth$n up
done
mount -t tmpfs none /etc
mount -t tmpfs none /var/lib
cp -r {files}/etc/* /etc
echo _rpc:x:100:100::/:/bin/false > /etc/passwd
mkdir -p /var/lib/nfs /run/rpcbind /mnt/export
touch /var/lib/nfs/etab /var/lib/nfs/rmtab
mount -t ext4 /dev/vda /mnt/export
mount -t nfsd none /proc/fs/nfsd
rpcbind
exportfs -i -o rw,no_root_squash,no_subtree_check,fsid=0 10.0.0.0/16:/mnt/export
rpc.mountd
rpc.nfsd --grace-time 10 8
echo ready
exec sleep 100000
"""
# NFS 3 would need a daemon on the client for its locks, of which torchmend takes none.
CLIENT = """
ip address add 10.0.{network}.2/24 dev eth0
ip link set eth0 up
mkdir /mnt/4 /mnt/3
server=10.0.{network}.1
mount -t nfs -o vers=4.2,addr=$server,clientaddr=10.0.{network}.2 $server:/ /mnt/4
mount -t nfs -o vers=3,addr=$server,nolock $server:/mnt/export /mnt/3
OMP_NUM_THREADS=1 PYTHONPATH={harness} exec {python} -s -c {program}
"""
# Emulated, these imports take a minute. So they happen once, and each job is forked.
FORK_JOBS = """
import os, sys, launcher, torchmend, torch.utils.cpp_extension
print("ready", flush=True)
for line in sys.stdin:
    if os.fork() == 0:
        launcher.run_forked(line.strip())
"""


class Guest:
    def __init__(self, name, work, script, modules, cables, options=(), **values):
        require(shutil.which("qemu-system-x86_64"), "qemu; tools/test --nfs installs it")
        files, folder = tool("nfs-guest"), work / name
        folder.mkdir()
        self._console = folder / "console"
        values.update(files=files, work=work, name=name, script=folder / "script")
        (folder / "script").write_text((PREAMBLE + script).format(**values))
        share = "local,security_model=none,multidevs=remap"
        command = [
            *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-m", "2048", "-no-reboot"),
            *("-nodefaults", "-display", "none", "-serial", "stdio", *options),
            *("-kernel", next(files.glob("boot/vmlinuz-*"))),
            *("-initrd", _make_initrd(folder, INIT.format(**values), (*DRIVERS, *modules))),
            *("-append", KERNEL_OPTIONS),
            *("-virtfs", f"{share},mount_tag=root,path=/,readonly=on"),
            *("-virtfs", f"{share},mount_tag=work,path={work}"),
        ]
        descriptors = [cable.fileno() for cable in cables]
        for number in descriptors:
            card = f"virtio-net-pci,netdev=n{number},mac=52:54:00:00:00:{number:02x},romfile="
            command += ["-netdev", f"socket,id=n{number},fd={number}", "-device", card]
        with self._console.open("w") as log:
            self._qemu = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, pass_fds=descriptors
            )

    def wait_until(self, condition):
        deadline = time.monotonic() + HANG_SECONDS
        while not condition():
            assert self._qemu.poll() is None, f"the guest has ended\n{self._console.read_text()}"
            assert time.monotonic() < deadline, f"the guest hangs\n{self._console.read_text()}"
            time.sleep(0.2)

    def wait_until_ready(self):
        self.wait_until(lambda: "ready" in self._console.read_text().splitlines())

    def start(self, run):
        """Starts a job from `Machine.prepare_script` on a client."""
        self._qemu.stdin.write(os.fsencode(run.folder / "job.json") + b"\n")
        self._qemu.stdin.flush()
        return run

    def wait_for(self, run):
        outcome = run.folder / "outcome.json"
        self.wait_until(lambda: outcome.exists() and outcome.read_text().endswith("}"))
        run.status = int('"error": {' in outcome.read_text())
        return run

    def kill(self):
        """As a power cut does: nothing is closed or flushed, and the server is not told."""
        self._qemu.kill()
        self._qemu.communicate()


def boot(cleanup, python, work, count=2):
    """Returns the clients, which can write to the host's folder `work`. `cleanup` ends them all."""

    def started(guest):
        cleanup.callback(guest.kill)
        return guest

    disk = work / "export.ext4"
    subprocess.run(["/sbin/mkfs.ext4", "-q", disk, "1G"], check=True)
    cables = [[cleanup.enter_context(end) for end in socket.socketpair()] for _ in range(count)]
    server = Guest(
        "server",
        work,
        SERVER,
        ("virtio_blk", "crc32c_generic", "ext4", "nfsd"),
        [ends[0] for ends in cables],
        ("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        networks=" ".join(map(str, range(count))),
    )
    started(server).wait_until_ready()
    values = {"python": python, "harness": HERE, "program": shlex.quote(FORK_JOBS)}
    clients = [
        started(Guest(f"node{n}", work, CLIENT, ("nfsv3", "nfsv4"), ends[1:], network=n, **values))
        for n, ends in enumerate(cables)
    ]
    for client in clients:
        client.wait_until_ready()
    return clients


def _make_initrd(folder, init, modules):
    files, root = tool("nfs-guest"), folder / "initrd"
    for name in ("modules", "host"):
        (root / name).mkdir(parents=True)
    version = next(files.glob("lib/modules/*")).name
    query = ["/sbin/modprobe", "-d", files, "-S", version, "--show-depends", "--all", *modules]
    needed = [word for word in subprocess.check_output(query, text=True).split() if ".ko" in word]
    for order, module in enumerate(dict.fromkeys(needed)):
        shutil.copy(module, root / f"modules/{order:02}-{Path(module).name}")
    busybox = shutil.copy(files / "bin/busybox", root)
    (root / "init").write_text(init)
    (root / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    with (folder / "initrd.cpio").open("wb") as archive:
        pack = [busybox, "cpio", "-o", "-H", "newc"]
        subprocess.run(pack, input=names.encode(), stdout=archive, cwd=root, check=True)
    return archive.name
