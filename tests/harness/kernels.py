# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernels that guests boot: Debian's, builds of its source with checkers, and the user's."""

import argparse
import filecmp
import functools
import lzma
import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from . import packages, suites
from .host import CACHE, CPUS, TOP, Failure, attempt, digest, ensure, fingerprint, run, say

SERIES = "6.12"
# Where each series comes from: the host's own sources, or a release and its additions.
SUITES: dict[str, tuple[str, ...]] = {
    SERIES: (), "6.1": ("bookworm",), "7.3": ("trixie", "trixie-backports")}
COMPILERS = {"6.1": "gcc-12", "7.3": "gcc-14"}
OTHERS = tuple(COMPILERS)
FROM_SOURCE = ("debug", "kcsan")
NAMES = ("distro", *FROM_SOURCE, *OTHERS)
HELP = f"{', '.join(NAMES)}, or the directory in which a kernel has been built"
IMAGE = "arch/x86/boot/bzImage"
# Without one of these a guest fails before it can say why.
BOOT_OPTIONS = """
    X86_64 BLK_DEV_INITRD SERIAL_8250_CONSOLE VIRTIO_PCI NET_9P_VIRTIO 9P_FS OVERLAY_FS DEVTMPFS
    TMPFS DEBUG_FS MAGIC_SYSRQ MODULE_UNLOAD
""".split()
# A third of a distribution's modules, which would only slow down unpacking and depmod.
NO_HARDWARE = re.compile(r"kernel/(sound|drivers/(gpu|media|iio|comedi|staging|net/wireless))/")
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
# Fixes for faults that would fail runs at random, whichever the connection manager, and
# the parts of the source that they may change.
PATCHES = TOP / "tests/kernel/patches"
SIW = "drivers/infiniband/sw/siw"
PATCHED = SIW, "net/sunrpc/xprtrdma"


@dataclass(frozen=True)
class Kernel:
    name: str
    release: str
    image: Path
    kdir: Path
    modules: Path  # uncompressed, laid out as /lib/modules/<release>
    key: str  # changes when anything built against this kernel must be built again
    series: str = SERIES
    toolchain: tuple[str, ...] = ()  # goes before a command that builds against it
    instruments: tuple[str, ...] = ()  # variables of Kbuild, for the product's modules alone
    variant: str = ""  # keeps a build with other instruments apart from the usual one

    @property
    def has_checkers(self) -> bool:
        """With them come KUnit and fault injection."""
        return self.name in FROM_SOURCE

    @property
    def lacks_siw(self) -> bool:
        return self.name in ("distro", *OTHERS)

    @property
    def slowness(self) -> int:
        """The factor by which time limits stretch."""
        return 4 if self.has_checkers else 1


def apt_for(series: str) -> packages.Apt:
    wanted = SUITES[series]
    return () if wanted in ((), (suites.host_release(),)) else suites.apt(*wanted)


def distro_release(series: str) -> str:
    """The newest of a series for which apt has a signed image."""
    images = packages.named(rf"^linux-image-{re.escape(series)}\.[0-9]+[-+](deb)?[0-9]+-amd64$",
                            apt_for(series))
    if not images:
        raise Failure(f"apt offers no Linux {series} for amd64; Debian 12 or 13 is needed")
    newest = max(images, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    return newest.removeprefix("linux-image-")


def distro_packages(names: list[str], series: str) -> list[str]:
    """These packages of a kernel, and the others of the same kernel that they need."""
    apt = apt_for(series)
    for name in names:
        names += [needed for needed in packages.dependencies(name, apt)
                  if re.match(rf"linux-[a-z]+-{re.escape(series)}\b", needed)
                  and needed not in names and not needed.endswith("-unsigned")]
    return [packages.pinned(name, apt) for name in names]


def extract_source(destination: Path, *members: str, strip: int = 1, series: str = SERIES) -> None:
    name = f"linux-source-{series}"
    apt = apt_for(series)
    [deb] = packages.download([packages.pinned(name, apt)], apt)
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
             for line in (source / "modules.order").read_text().split()
             if not NO_HARDWARE.match(line)]
    with ThreadPoolExecutor(CPUS) as pool:
        list(pool.map(copy, names))
    (destination / "modules.order").write_text("".join(f"kernel/{name}\n" for name in names))
    for name in "modules.builtin", "modules.builtin.modinfo":
        shutil.copy(source / name, destination)


def unpack_kernel(pins: list[str], root: Path, apt: packages.Apt) -> None:
    """Debian's headers expect to be in /usr/src."""
    packages.unpack(pins, root, apt)
    for makefile in root.glob("usr/src/linux-headers-*/Makefile"):
        makefile.write_text(re.sub(r"(?<=[ =])(?=/usr/src/)", str(root), makefile.read_text()))


def distro(name: str) -> Kernel:
    series = SERIES if name == "distro" else name
    release = distro_release(series)
    headers = f"linux-headers-{release}"
    pins = distro_packages([f"linux-image-{release}", headers], series)
    root = CACHE / f"distro-{series}"
    modules = root / "modules"

    def prepare() -> None:
        say(f"unpacking Debian's kernel {release}")
        unpack_kernel(pins, root, apt_for(series))
        copy_modules(root / "lib/modules" / release, modules)

    ensure(root, digest(pins), prepare)
    image = next(path for path in (root / f"boot/vmlinuz-{release}",
                                   root / f"lib/modules/{release}/vmlinuz") if path.exists())
    toolchain = suites.toolchain(SUITES[series][0], COMPILERS[series]) if name in OTHERS else ()
    return Kernel(name, release, image, root / "usr/src" / headers, modules, digest(pins),
                  series, toolchain)


def patches(series: str, directory: Path = PATCHES) -> list[Path]:
    """Those for every series, and this one's own, which replace any of the same name."""
    found = {path.name: path for place in (directory, directory / series)
             for path in place.glob("*.patch")}
    return [found[name] for name in sorted(found)]


def patches_key(series: str) -> str:
    return digest([path.read_text() for path in patches(series)])


def apply_patch(patch: Path, tree: Path) -> None:
    status, output = attempt("patch", "--strip=1", "--fuzz=0", "--force", "--reject-file=-",
                             "--no-backup-if-mismatch", "--input", patch, cwd=tree)
    if status:
        raise Failure(f"{patch} does not apply; if the kernel has this fix now, remove the patch "
                      f"for that series, and otherwise refresh it:\n{output}")


def copy_changes(source: Path, tree: Path) -> None:
    """A file that is already right keeps its time, so that make does not compile it again."""
    for path in source.rglob("*"):
        target = tree / path.relative_to(source)
        if path.is_file() and not (target.exists() and filecmp.cmp(path, target, shallow=False)):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)


def patch_source(tree: Path, series: str) -> None:
    """Bring the PATCHED parts of a tree up to date, whichever patches they had before."""
    with tempfile.TemporaryDirectory() as directory:
        fresh = Path(directory) / "source"
        extract_source(fresh, *PATCHED, series=series)
        for patch in patches(series):
            apply_patch(patch, fresh)
        copy_changes(fresh, tree)


def with_siw(kernel: Kernel) -> Path:
    """Debian does not ship siw: build it from the source of the same kernel."""
    tree = CACHE / f"patched-{kernel.series}"

    def build() -> None:
        say(f"building siw for {kernel.series}")
        shutil.rmtree(tree, ignore_errors=True)
        patch_source(tree, kernel.series)
        run(*kernel.toolchain, "make", f"-j{CPUS}", "-C", kernel.kdir, f"M={tree / SIW}",
            "CONFIG_RDMA_SIW=m", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")

    return ensure(tree, digest(kernel.key, patches_key(kernel.series)), build) / SIW / "siw.ko"


def fragments(name: str) -> list[Path]:
    return [TOP / f"tests/kernel/{part}.config" for part in ("base", name)]


def requested_options(name: str) -> list[str]:
    return re.findall(r"^(?:CONFIG_\w+=.*|# CONFIG_\w+ is not set)$",
                      "".join(path.read_text() for path in fragments(name)), re.MULTILINE)


def options_not_taken(name: str, config: str) -> list[str]:
    lines = config.splitlines()
    return [option for option in requested_options(name)
            if (f"\n{option.split()[1]}=" in config if option.startswith("#")
                else option not in lines)]


def compile_tree(name: str, tree: Path) -> None:
    # From the environment, so that a directory's own Makefile can still say no.
    choice = f"$(if $(filter {' '.join(SANITIZED)},$@),,n)"
    # Our build reads ib_core's layout from BTF; one file's DWARF is enough to make it.
    run("env", f"KASAN_SANITIZE={choice}", f"UBSAN_SANITIZE={choice}", "KCSAN_SANITIZE=n",
        "nice", "-n15", "make", f"-j{CPUS}", "CFLAGS_nldev.o=-g", "bzImage", "modules", cwd=tree)
    for part in ("drivers/infiniband/core/ib_cm.ko", "kernel/workqueue.o"):
        if name == "debug" and "__asan_load" not in run("nm", tree / part):
            raise Failure(f"the debug kernel's {part} was built without KASAN")


def from_source(name: str) -> Kernel:
    tree = CACHE / f"{name}-{SERIES}"
    modules = CACHE / f"{name}-{SERIES}-built"
    source = packages.pinned(f"linux-source-{SERIES}")
    key = digest(source, requested_options(name), SANITIZED)

    def build() -> None:
        say(f"building the {name} kernel: once, for about 20 minutes on two cores")
        ensure(tree, source, lambda: extract_source(tree))
        patch_source(tree, SERIES)
        run("make", "tinyconfig", cwd=tree)
        run("scripts/kconfig/merge_config.sh", "-m", ".config", *fragments(name), cwd=tree)
        run("make", "olddefconfig", cwd=tree)
        if lost := options_not_taken(name, (tree / ".config").read_text()):
            raise Failure(f"the {name} kernel's configuration did not take: {', '.join(lost)}")
        compile_tree(name, tree)
        run("pahole", "-J", tree / "drivers/infiniband/core/ib_core.ko")
        copy_modules(tree, modules)

    ensure(modules, digest(key, patches_key(SERIES)), build)
    return Kernel(name, release_of(tree), tree / IMAGE, tree, modules, key)


def release_of(tree: Path) -> str:
    return (tree / "include/config/kernel.release").read_text().strip()


def prebuilt(tree: Path) -> Kernel:
    """A kernel that the user has built. Nothing in its directory is changed."""
    for part in ".config", IMAGE, "Module.symvers", "modules.order":
        if not (tree / part).is_file():
            raise Failure(f"{tree} has no {part}; run 'make bzImage modules' there first")
    config = (tree / ".config").read_text()
    if lacking := [f"CONFIG_{name}" for name in BOOT_OPTIONS if f"\nCONFIG_{name}=" not in config]:
        raise Failure(f"a guest cannot run on {tree} without {', '.join(lacking)}")
    files = [(tree / line).with_suffix(".ko")
             for line in (tree / "modules.order").read_text().split()]
    if missing := [file for file in files if not file.exists()]:
        raise Failure(f"there is no {missing[0]}; run 'make modules' in {tree} first")

    name, release = f"prebuilt-{digest(str(tree))}", release_of(tree)
    modules = CACHE / name
    ensure(modules, fingerprint(files), lambda: copy_modules(tree, modules))
    key = digest(release, config, (tree / "Module.symvers").read_text())
    return Kernel(name, release, tree / IMAGE, tree, modules, key,
                  series=".".join(re.findall(r"\d+", release)[:2]))


def is_prebuilt(choice: str) -> bool:
    return os.path.isabs(choice)


def argument(text: str) -> str:
    """What --kernel takes, as get() wants it: one of NAMES, or an absolute path."""
    if text.lower() in NAMES:
        return text.lower()
    path = os.path.expanduser(text)
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(
            f"'{text}' is neither a directory nor one of {', '.join(NAMES)}")
    if re.search(r"\s", path := os.path.realpath(path)):
        raise argparse.ArgumentTypeError(f"Kbuild cannot use '{path}', which has a space in it")
    return path


@functools.cache
def get(name: str) -> Kernel:
    if name == "debug":
        # The pattern shows in any byte of the stack that reaches userspace unset.
        patterned = "KCFLAGS=-ftrivial-auto-var-init=pattern -D__uninitialized__=__unused__"
        return replace(from_source(name), instruments=("KCOV_INSTRUMENT=y", patterned))
    if name == "kcsan":
        return from_source(name)
    return prebuilt(Path(name)) if is_prebuilt(name) else distro(name)
