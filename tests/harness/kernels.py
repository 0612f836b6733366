# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernels that guests boot: Debian's own, and a debug build of its source."""

import functools
import lzma
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import packages
from .host import CACHE, CPUS, TOP, Failure, digest, ensure, run, say

SERIES = "6.12"
NAMES = ("distro", "debug")
FRAGMENT = TOP / "tests/kernel/debug.config"
# KASAN and UBSAN cover the RDMA stack, its consumers, the network stack, and the
# primitives to which a module hands its objects. With them on the rest of the kernel
# (lockdep, the scheduler, page faults), a guest is too slow to be of use under emulation.
SANITIZED = """
    drivers/infiniband/% drivers/net/% drivers/nvme/% drivers/target/% fs/configfs/%
    net/8021q/% net/core/% net/ipv4/% net/ipv6/% net/netlink/% net/rds/% net/sunrpc/%
    kernel/locking/mutex% kernel/locking/rwsem.o kernel/locking/spinlock_debug.o
    kernel/notifier.o kernel/sched/build_utility.o kernel/time/timer.o kernel/workqueue.o
    lib/idr.o lib/kobject.o lib/kunit/% lib/list_debug.o lib/nlattr.o lib/rhashtable.o
    lib/usercopy.o lib/vsprintf.o lib/xarray.o mm/util.o
""".split()
# Faults of siw's own that would fail runs at random, whichever the connection manager.
SIW_FIXES = (
    # Softirqs take this lock too. lockdep reports that, and then stops checking.
    (r"\b(read_(?:un)?lock)(?=\(&sk->sk_callback_lock\))", r"\1_bh"),
    # An accept replies before the QP has the socket, and a quick peer's data goes unread.
    (r"(?<=\n\n)(?=\trv = siw_send_mpareqrep\(cep, params->private_data,\n)",
     "\tif (!wait_for_peer_rts)\n\t\tsiw_qp_socket_assoc(cep, qp);\n"),
)


@dataclass(frozen=True)
class Kernel:
    name: str
    release: str
    image: Path
    kdir: Path
    modules: Path  # uncompressed, laid out as /lib/modules/<release>
    key: str  # changes when anything built against this kernel must be built again

    @property
    def slowness(self) -> int:
        """The factor by which time limits stretch."""
        return 4 if self.name == "debug" else 1


def distro_release() -> str:
    # Debian 12 names the series in its metapackage; in Debian 13 it is the default.
    for meta in f"linux-image-{SERIES}-amd64", "linux-image-amd64":
        for package in packages.dependencies(meta):
            if package.startswith(f"linux-image-{SERIES}."):
                return package.removeprefix("linux-image-")
    raise Failure(f"apt offers no Linux {SERIES} for amd64; Debian 12 or 13 is needed")


def distro_packages(release: str) -> list[str]:
    names = [f"linux-image-{release}", f"linux-headers-{release}"]
    for name in names:
        names += [needed for needed in packages.dependencies(name)
                  if release.removesuffix("-amd64") in needed and needed not in names
                  and not needed.endswith("-unsigned")]
    return [packages.pinned(name) for name in names]


def extract_source(destination: Path, *members: str, strip: int = 1) -> None:
    name = f"linux-source-{SERIES}"
    [deb] = packages.download([packages.pinned(name)])
    shutil.rmtree(destination, ignore_errors=True)
    destination.mkdir(parents=True)
    run("bash", "-o", "pipefail", "-c",
        'deb=$0 inner=$1; shift; dpkg-deb --fsys-tarfile "$deb" | '
        'tar -xO "$inner" | xz -dT0 | tar -x "$@"', deb, f"./usr/src/{name}.tar.xz",
        "-C", destination, f"--strip-components={strip}",
        *(f"{name}/{member}" for member in members))


def copy_modules(source: Path, destination: Path) -> None:
    """Uncompressed modules load several times faster in an emulated guest."""
    def copy(module: str) -> None:
        target = destination / "kernel" / module
        target.parent.mkdir(parents=True, exist_ok=True)
        if (tree / module).exists():
            shutil.copy(tree / module, target)
        else:
            target.write_bytes(lzma.decompress((tree / f"{module}.xz").read_bytes()))

    installed = (source / "modules.order").read_text().startswith("kernel/")
    tree = source / "kernel" if installed else source
    shutil.rmtree(destination, ignore_errors=True)
    names = [str(Path(line.removeprefix("kernel/") if installed else line).with_suffix(".ko"))
             for line in (source / "modules.order").read_text().split()]
    with ThreadPoolExecutor(CPUS) as pool:
        list(pool.map(copy, names))
    (destination / "modules.order").write_text("".join(f"kernel/{name}\n" for name in names))
    for name in "modules.builtin", "modules.builtin.modinfo":
        shutil.copy(source / name, destination)


def distro() -> Kernel:
    release = distro_release()
    pins = distro_packages(release)
    root = CACHE / f"distro-{SERIES}"
    kdir = root / f"usr/src/linux-headers-{release}"
    modules = root / "modules"

    def prepare() -> None:
        say(f"unpacking Debian's kernel {release}")
        packages.unpack(pins, root)
        makefile = kdir / "Makefile"
        makefile.write_text(makefile.read_text().replace(" /usr/src/", f" {root}/usr/src/"))
        copy_modules(root / "lib/modules" / release, modules)

    ensure(root, digest(pins), prepare)
    return Kernel("distro", release, root / f"boot/vmlinuz-{release}", kdir, modules, digest(pins))


def mend_siw(source: Path) -> None:
    for name in ("siw_cm.c", "siw_qp.c"):
        text = before = (source / name).read_text()
        for pattern, replacement in SIW_FIXES:
            text = re.sub(pattern, replacement, text)
        if text != before:
            (source / name).write_text(text)


def with_siw(kernel: Kernel) -> Path:
    """Debian does not ship siw: build it from the source of the same kernel."""
    tree = CACHE / f"siw-{SERIES}"

    def build() -> None:
        say("building siw")
        extract_source(tree, "drivers/infiniband/sw/siw", strip=5)
        mend_siw(tree)
        run("make", f"-j{CPUS}", "-C", kernel.kdir, f"M={tree}", "CONFIG_RDMA_SIW=m",
            "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")

    return ensure(tree, digest(kernel.key, SIW_FIXES), build) / "siw.ko"


def requested_options() -> list[str]:
    return re.findall(r"^(?:CONFIG_\w+=.*|# CONFIG_\w+ is not set)$", FRAGMENT.read_text(),
                      re.MULTILINE)


def options_not_taken(config: str) -> list[str]:
    lines = config.splitlines()
    return [option for option in requested_options()
            if (f"\n{option.split()[1]}=" in config if option.startswith("#")
                else option not in lines)]


def compile_debug(tree: Path) -> None:
    # From the environment, so that a directory's own Makefile can still say no.
    choice = f"$(if $(filter {' '.join(SANITIZED)},$@),,n)"
    # Our build reads ib_core's layout from BTF; one file's DWARF is enough to make it.
    run("env", f"KASAN_SANITIZE={choice}", f"UBSAN_SANITIZE={choice}", "nice", "-n15",
        "make", f"-j{CPUS}", "CFLAGS_nldev.o=-g", "bzImage", "modules", cwd=tree)
    for name in ("drivers/infiniband/core/ib_cm.ko", "kernel/workqueue.o"):
        if "__asan_load" not in run("nm", tree / name):
            raise Failure(f"the debug kernel's {name} was built without KASAN")


def debug() -> Kernel:
    tree = CACHE / f"debug-{SERIES}"
    modules = CACHE / f"debug-{SERIES}-modules"
    source = packages.pinned(f"linux-source-{SERIES}")
    key = digest(source, requested_options(), SANITIZED, SIW_FIXES)
    image = tree / "arch/x86/boot/bzImage"

    def build() -> None:
        say("building the debug kernel: once, for about 20 minutes on two cores")
        ensure(tree, source, lambda: extract_source(tree))
        mend_siw(tree / "drivers/infiniband/sw/siw")
        run("make", "tinyconfig", cwd=tree)
        run("scripts/kconfig/merge_config.sh", "-m", ".config", FRAGMENT, cwd=tree)
        run("make", "olddefconfig", cwd=tree)
        if lost := options_not_taken((tree / ".config").read_text()):
            raise Failure(f"the debug kernel's configuration did not take: {', '.join(lost)}")
        compile_debug(tree)
        run("pahole", "-J", tree / "drivers/infiniband/core/ib_core.ko")
        copy_modules(tree, modules)

    ensure(modules, key, build)
    release = (tree / "include/config/kernel.release").read_text().strip()
    return Kernel("debug", release, image, tree, modules, key)


@functools.cache
def get(name: str) -> Kernel:
    return {"distro": distro, "debug": debug}[name]()
