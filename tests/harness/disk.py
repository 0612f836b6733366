# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A guest that is an installed Debian: a root disk, an initramfs, systemd and udev."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import qemu, suites
from .host import CACHE, TOP, digest, ensure, run, say
from .kernels import Kernel

PACKAGES = ("systemd-sysv", "udev", "kmod", "procps", "iproute2", "initramfs-tools", "zstd",
            "rdma-core", "ibverbs-providers", "rdmacm-utils", "nfs-kernel-server", "dkms",
            "pahole", "xz-utils", "ccache", "git", "libc6-dev", "pkgconf", "libmnl-dev",
            "libjson-c-dev", "librdmacm-dev", "openssl")
# depmod reads every module at each step, which under emulation would take minutes.
MODULES = ("arch/x86/crypto", "crypto", "lib", "drivers/block", "drivers/virtio",
           "drivers/infiniband/core", "drivers/infiniband/sw", "fs/9p", "fs/configfs", "fs/ext4",
           "fs/jbd2", "fs/lockd", "fs/netfs", "fs/fscache", "fs/nfs", "fs/nfs_common", "fs/nfsd",
           "net/9p", "net/dns_resolver", "net/sunrpc")
SINGLE_MODULES = ("fs/mbcache", "drivers/net/dummy", "net/ipv4/udp_tunnel",
                  "net/ipv6/ip6_udp_tunnel")
FILTER = ("path-exclude=*/modules/*/kernel/*.ko*",
          *(f"path-include=*/modules/*/kernel/{name}/*" for name in MODULES),
          *(f"path-include=*/modules/*/kernel/{name}.ko*" for name in SINGLE_MODULES))
FILES = {
    "etc/fstab": "/dev/vda / ext4 defaults 0 0\nout /out 9p trans=virtio,msize=512000 0 0\n",
    "etc/hosts": "127.0.0.1 localhost guest\n",
    "etc/hostname": "guest\n",
    "etc/initramfs-tools/conf.d/small": "MODULES=list\nBUSYBOX=n\nCOMPRESSLEVEL=1\nRESUME=none\n",
    "etc/initramfs-tools/modules": "virtio_pci\nvirtio_blk\next4\n9p\n9pnet_virtio\n",
    "etc/systemd/system/job.service": """\
[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
LimitMEMLOCK=infinity
ExecStart=bash -c 'bash /out/job >/out/output 2>&1; echo $$? >/out/status'
""",
}


def system(kernel: Kernel) -> Path:
    """The files of a Debian machine that runs this kernel, and has never seen Hawser."""
    root = CACHE / "disk-system"
    wanted = (*PACKAGES, f"linux-image-{kernel.release}", f"linux-headers-{kernel.release}")

    def bootstrap() -> None:
        say("installing Debian for a guest's disk")
        files = CACHE / "disk-files"
        for directory in root, files:
            shutil.rmtree(directory, ignore_errors=True)
        for name, text in FILES.items():
            (files / name).parent.mkdir(parents=True, exist_ok=True)
            (files / name).write_text(text)
        (files / "out").mkdir()
        run("mmdebstrap", "--variant=apt", f"--include={','.join(wanted)}",
            *(f"--dpkgopt={line}" for line in FILTER),
            f"--customize-hook=sync-in {files} /",
            '--customize-hook=chroot "$1" systemctl add-wants graphical.target job.service',
            '--customize-hook=chroot "$1" update-initramfs -u',
            suites.host_release(), root, *suites.host_sources())

    return ensure(root, digest(kernel.key, wanted, FILTER, FILES), bootstrap)


def format_disk(root: Path, image: Path) -> None:
    image.unlink(missing_ok=True)
    run("mke2fs", "-q", "-t", "ext4", "-d", root, image, "4G")


@dataclass
class DiskGuest(qemu.Guest):
    """overlay is the disk. Like a boot loader, we take the kernel and initramfs from it."""

    gifts: Path = TOP  # what the guest finds in /out beside its job

    def prepare(self, index: int) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)
        shutil.copytree(self.gifts, self.directory, copy_function=os.link)
        for name in "vmlinuz", "initrd.img":
            run("debugfs", "-R", f"dump /boot/{name}-{self.kernel.release} {name}", self.overlay,
                cwd=self.directory)
        (self.directory / "job").write_text(self.job + "\n")

    def command(self) -> list[str]:
        return [
            *self.machine(self.directory / "vmlinuz", self.directory / "initrd.img",
                          "root=/dev/vda rw systemd.show_status=0"),
            "-drive", f"file={qemu.escaped(self.overlay)},format=raw,if=virtio,cache=unsafe",
        ]
