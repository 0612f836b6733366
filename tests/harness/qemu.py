# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Boot guests, each running one shell job on a throw-away view of the host's root."""

import contextlib
import fcntl
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from . import build, packages
from .host import CACHE, TOP, WORK, Failure, ensure, fingerprint, locked, run, say, xdg
from .kernels import Kernel

# Set to make every thread give up its guests.
STOPPING = threading.Event()
SLOTS = 2
KEPT_RUNS = 20
BOOT_MODULES = ("virtio_pci", "9pnet_virtio", "9p", "overlay")
# Without address randomisation, the emulator can reuse its translation of each program.
COMMAND_LINE = ("console=ttyS0 loglevel=7 panic=-1 oops=panic reboot=t nokaslr mitigations=off "
                "no_timer_check tsc=reliable cryptomgr.notests printk.devkmsg=on "
                "rcupdate.rcu_cpu_stall_timeout=120 norandmaps random.trust_cpu=on")
# QEMU 7.2's cmpxchg16b can leave an earlier operand in the flags. An interrupt that follows
# makes them real, trap flag and all. Only the kernel is told, as programs may need the instruction.
NO_CMPXCHG16B = "clearcpuid=cx16"
COMPLAINT = re.compile(
    r"\b(BUG:|WARNING:|Oops|UBSAN:|KASAN:|ODEBUG:|Kernel panic|kernel BUG|general protection"
    r"|INFO: (task .* blocked|trying to register|rcu)|rcu: INFO:|refcount_t:|Call Trace:"
    r"|unregister_netdevice: waiting|kmemleak: .*(leaks|disabled)|Out of memory)")
# QEMU's multi-threaded emulation can miss the kernel's patching of its own text.
EMULATOR_FAULT = re.compile(r"Oops: int3(?:.*\n){1,6}?.*Modules linked in:\s*\n")


def use_kvm() -> bool:
    choice = os.environ.get("KVM", "").strip().lower()
    if choice not in ("", "0", "no", "off", "1", "yes", "on"):
        raise Failure(f"KVM={choice}: use 0 or 1")
    if choice in ("0", "no", "off") or (not choice and os.environ.get("CI")):
        return False
    if (xdg("XDG_CONFIG_HOME", ".config") / "no-kvm").exists():
        return False
    return os.access("/dev/kvm", os.R_OK | os.W_OK)


def clock_rate() -> str:
    """A guest reads the host's TSC, and on a busy host fails to measure it.

    It would be left with a periodic tick. Linux derives BogoMIPS from that rate.
    """
    found = re.search(r"bogomips\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())
    return f"tsc_early_khz={round(float(found[1]) * 500)}" if found else ""


@contextlib.contextmanager
def slots(count: int) -> Iterator[None]:
    """Hold some of the machine's guest slots.

    Only the holder of the turnstile collects slots, so two pairs cannot hold one
    each, and single guests cannot keep overtaking a pair.
    """
    with contextlib.ExitStack() as stack:
        with locked(CACHE / "slots/turnstile"):
            free = [stack.enter_context(open(CACHE / f"slots/{n}", "w")) for n in range(SLOTS)]
            while True:
                for slot in list(free):
                    if SLOTS - len(free) < count and try_lock(slot):
                        free.remove(slot)
                if SLOTS - len(free) == count:
                    break
                if STOPPING.wait(0.2):
                    break
        yield


def try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def initramfs(kernel: Kernel) -> Path:
    archive = WORK / f"initramfs-{kernel.name}"
    init = TOP / "tests/harness/init.sh"
    busybox = packages.busybox()

    def pack() -> None:
        available = {path.stem: path for path in kernel.modules.rglob("*.ko")}
        order: list[Path] = []

        def add(name: str) -> None:
            if name in available and available[name] not in order:
                needs = run("modinfo", "-F", "depends", available[name])
                for needed in needs.strip().split(","):
                    add(needed)
                order.append(available[name])

        for name in BOOT_MODULES:
            add(name)
        with tempfile.TemporaryDirectory() as root:
            shutil.copy(busybox, root)
            shutil.copy(init, f"{root}/init")
            for position, module in enumerate(order):
                shutil.copy(module, f"{root}/{position:02}-{module.name}")
            run("sh", "-c", 'find . | "$0" cpio -o -H newc > "$1"', busybox, archive,
                cwd=Path(root))

    return ensure(archive, kernel.key + fingerprint([init, busybox]), pack)


def build_id(module: Path) -> str:
    return run("readelf", "--notes", module).split("Build ID:")[1].split()[0]


def new_run() -> Path:
    """A directory for one command's logs. Old ones make room."""
    runs = WORK / "runs"
    runs.mkdir(parents=True, exist_ok=True)
    for old in sorted(runs.iterdir())[:-KEPT_RUNS]:
        shutil.rmtree(old, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=runs))


def escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def share(tag: str, path: Path, options: str = "") -> list[str]:
    return ["-virtfs", f"local,mount_tag={tag},path={escaped(path)},"
            f"security_model=none,multidevs=remap{options}"]


@dataclass
class Guest:
    """The guest sees directory as /out, where it finds its job and leaves its status."""

    kernel: Kernel
    cm: str
    job: str
    directory: Path
    overlay: Path
    modules: list[Path]
    path: list[Path] = field(default_factory=list)
    cpus: int = 1
    terminal: bool = False
    arguments: str = ""
    cmpxchg16b: bool = False  # whether the kernel may use it even when emulated

    def expected(self, name: str) -> Path:
        """The file from which the guest must have loaded a module of the connection manager."""
        if name not in build.REPLACED[self.cm]:
            return self.kernel.modules / f"kernel/drivers/infiniband/core/{name}.ko"
        return next(module for module in self.modules if module.stem == name)

    def prepare(self, index: int) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)
        build.stage(self.kernel, self.modules, self.cm, self.directory)
        initramfs(self.kernel)
        settings = {
            "TOP": TOP, "KERNEL": self.kernel.name, "GUEST": index,
            "SERIES": self.kernel.series, "SLOWNESS": self.kernel.slowness,
            "MODULES": self.directory / "lib/modules", "TERMINAL": int(self.terminal),
            "TERM": os.environ.get("TERM", "dumb") if self.terminal else "dumb",
            "PATH": ":".join([*map(str, self.path), "/usr/sbin", "/usr/bin"]),
        }
        for variable, module in ("CM", "rdma_cm"), ("IB_CM", "ib_cm"):
            settings[variable] = "ours" if module in build.REPLACED[self.cm] else "stock"
        settings["MODULE_DIR"] = f"/lib/modules/{self.kernel.release}"
        settings["BUILD_IDS"] = " ".join(f"{name}={build_id(self.expected(name))}"
                                         for name in build.PRODUCT)
        (self.directory / "settings").write_text("".join(
            f"export {name}={shlex.quote(str(value))}\n" for name, value in settings.items()))
        (self.directory / "job").write_text(self.job + "\n")
        (self.directory / "output").touch()
        (self.directory / "console").touch()

    def machine(self, image: Path, initrd: Path, arguments: str = "") -> list[str]:
        if not self.cmpxchg16b and not use_kvm():
            arguments = f"{NO_CMPXCHG16B} {arguments}"
        return [
            "qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot",
            "-machine", "pc", "-m", "768", "-smp", f"{self.cpus},sockets={self.cpus}",
            *(["-accel", "kvm", "-cpu", "host"] if use_kvm() else
              ["-accel", "tcg", "-cpu", "qemu64,+rdrand"]),
            "-kernel", str(image), "-initrd", str(initrd),
            "-append", f"{COMMAND_LINE} {clock_rate()} {arguments}",
            "-chardev", f"file,id=console,path={escaped(self.directory / 'console')}",
            "-serial", "chardev:console", *share("out", self.directory),
        ]

    def command(self) -> list[str]:
        output = "stdio,signal=off" if self.terminal else \
            f"file,path={escaped(self.directory / 'output')}"
        return [
            *self.machine(self.kernel.image, initramfs(self.kernel), self.arguments),
            "-chardev", f"{output},id=output", "-serial", "chardev:output",
            *share("host", Path("/"), ",readonly=on"),
            *share("overlay", self.overlay, ",readonly=on"),
        ]

    def read(self, name: str) -> str:
        path = self.directory / name
        return path.read_text(errors="replace") if path.exists() else ""

    def status(self) -> int | None:
        """The job's exit status, or None if it never ended."""
        text = self.read("status").strip()
        return int(text) if text else None


def complaint(console: str) -> str:
    """The kernel's first report of a fault and what follows it, or nothing."""
    lines = console.splitlines()
    first = next((n for n, line in enumerate(lines) if COMPLAINT.search(line)), len(lines))
    return "\n".join(lines[first:first + 100])


def start(guest: Guest, extra: list[str], descriptors: list[int]) -> subprocess.Popen[bytes]:
    if not shutil.which("qemu-system-x86_64"):
        raise Failure("qemu-system-x86_64 is not installed")
    # setpriv ends QEMU with us, however we end.
    return subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *guest.command(), *extra],
                            stdin=None if guest.terminal else subprocess.DEVNULL,
                            pass_fds=descriptors)


def boot_once(guests: Sequence[Guest], keep_going: Callable[[], bool]) -> None:
    with contextlib.ExitStack() as stack:
        cable = [stack.enter_context(end).fileno()
                 for end in socket.socketpair(socket.AF_UNIX, socket.SOCK_STREAM)]
        running = []
        for index, guest in enumerate(guests):
            link = ["-netdev", f"socket,id=link,fd={cable[index]}", "-device",
                    f"virtio-net-pci,netdev=link,romfile=,mac=52:54:00:00:00:0{index + 1}"]
            link += share("peer", guests[index - 1].directory, ",readonly=on")
            process = start(guest, link if len(guests) == 2 else [], [cable[index]])
            stack.callback(process.wait)
            stack.callback(process.kill)
            running.append(process)
        while any(process.poll() is None for process in running):
            crashed = any(process.poll() is not None and guest.status() is None
                          for process, guest in zip(running, guests, strict=True))
            if crashed or STOPPING.is_set() or not keep_going():
                return
            time.sleep(0.2)


def boot(guests: Sequence[Guest], watcher: Callable[[], Callable[[], bool]]) -> None:
    """Run one guest, or two joined by Ethernet, to their end.

    watcher() is called at power-on. What it returns is polled, and says whether to go on.
    """
    for _ in range(3):
        for index, guest in enumerate(guests):
            guest.prepare(index)
        with slots(len(guests)):
            if STOPPING.is_set():
                return
            keep_going = watcher()
            boot_once(guests, keep_going)
            keep_going()
        if not any(EMULATOR_FAULT.search(guest.read("console")) for guest in guests):
            return
        say("the emulator crashed the kernel before any module was loaded; booting again")
