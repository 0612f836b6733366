# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Other Debian releases: their package lists, and their compilers."""

import functools
import platform
from pathlib import Path

from . import packages
from .host import CACHE, Failure, ensure, run, say

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# All that Kbuild and our probes run, since the host's /usr is out of their sight.
BUILD_TOOLS = ("make", "binutils", "pahole", "bash", "dash", "coreutils", "diffutils", "findutils",
               "grep", "sed", "mawk", "xz-utils", "libelf-dev", "openssl")


def host_release() -> str:
    return platform.freedesktop_os_release().get("VERSION_CODENAME", "")


def mirror() -> str:
    """Where the host gets its own release from."""
    found = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian",
                f"Codename: {host_release()}").split()
    if not found:
        raise Failure("apt has no Debian mirror; run apt-get update")
    return found[0]


def source(uri: str, suite: str) -> str:
    return f"deb [signed-by={KEYRING}] {uri} {suite} main"


def host_sources() -> list[str]:
    """Those that are Debian's own, as lines of a sources.list."""
    found = run("apt-get", "indextargets", "--format", "$(REPO_URI) $(CODENAME)", "Origin: Debian")
    return sorted({source(*line.split()) for line in found.splitlines()})


def separate_apt(name: str, sources: list[str], *more: str) -> packages.Apt:
    """Options that make apt see these sources alone, on a machine with nothing installed."""
    state = CACHE / f"apt-{name}"
    settings = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none",
                "Etc::Preferences": "none/preferences", "Etc::PreferencesParts": "none",
                "State::Lists": "lists", "State::status": "status", "Cache": "cache"}
    options = (*(f"-oDir::{key}={state / path}" for key, path in settings.items()), *more)

    def update() -> None:
        say(f"fetching the package lists of {name}")
        for directory in "lists/partial", "cache", "none":
            (state / directory).mkdir(parents=True, exist_ok=True)
        (state / "status").touch()
        (state / "sources.list").write_text("".join(f"{line}\n" for line in sources))
        run("apt-get", *options, "--error-on=any", "update")

    ensure(state, packages.lists_state(), update)
    return options


@functools.cache
def apt(*suites: str) -> packages.Apt:
    """For a release, and then its additions."""
    return separate_apt(suites[-1], [source(mirror(), suite) for suite in suites],
                        f"-oAPT::Default-Release={suites[0]}")


def foreign_apt(architecture: str) -> packages.Apt:
    """For the host's release on another kind of machine."""
    return separate_apt(architecture, host_sources(), f"-oAPT::Architecture={architecture}",
                        f"-oAPT::Architectures={architecture}")


def toolchain(release: str, compiler: str) -> tuple[str, ...]:
    """A prefix that runs a command with that release's /usr in the place of the host's.

    A kernel wants its own release's compiler, which wants that release's C library.
    """
    if release == host_release():
        return ()
    options = apt(release)
    pins = packages.closure((compiler, *BUILD_TOOLS), options)
    root = packages.unpacked(f"toolchain-{release}", pins, options)
    if not (awk := Path(root, "usr/bin/awk")).is_symlink():
        awk.symlink_to("mawk")
    return ("unshare", "--map-root-user", "--mount", "sh", "-c",
            'mount --bind "$0/usr" /usr && PATH=/usr/bin exec "$@"', str(root))
