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


@functools.cache
def apt(*suites: str) -> packages.Apt:
    """Options that make apt see these suites alone, on a machine with nothing installed."""
    state = CACHE / f"apt-{suites[-1]}"
    settings = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none",
                "Etc::Preferences": "none/preferences", "Etc::PreferencesParts": "none",
                "State::Lists": "lists", "State::status": "status", "Cache": "cache"}
    options = (*(f"-oDir::{name}={state / path}" for name, path in settings.items()),
               f"-oAPT::Default-Release={suites[0]}")

    def update() -> None:
        say(f"fetching the package lists of {' and '.join(suites)}")
        for name in "lists/partial", "cache", "none":
            (state / name).mkdir(parents=True, exist_ok=True)
        (state / "status").touch()
        (state / "sources.list").write_text("".join(
            f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n" for suite in suites))
        run("apt-get", *options, "--error-on=any", "update")

    ensure(state, packages.lists_state(), update)
    return options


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
