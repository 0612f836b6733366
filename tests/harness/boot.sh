#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Process 1 of a guest: run the job on the second serial port, and power off.
export HOME=/root LC_ALL=C OUT=/out TMPDIR=/run/tmp PYTHONDONTWRITEBYTECODE=1

/busybox mkdir -m 1777 "$TMPDIR"
/busybox ln -s /proc/self/fd /dev/fd
/busybox ln -s fd/0 /dev/stdin
/busybox ln -s fd/1 /dev/stdout
/busybox ln -s fd/2 /dev/stderr
/busybox ip link set lo up
echo "guest$GUEST" >/proc/sys/kernel/hostname
echo "127.0.0.1 localhost guest$GUEST" >/etc/hosts
# libibverbs would load every provider at every start.
/busybox find /etc/libibverbs.d -type f ! -name rxe.driver ! -name siw.driver -exec /busybox rm {} +
ulimit -l unlimited -n 65536
cd "$TOP" || exit

exec 3<>/dev/ttyS1
if ((TERMINAL)); then
	setsid -wc bash --rcfile tests/guest/lib.sh <&3 >&3 2>&3 3>&-
else
	/busybox stty -opost <&3
	bash -c '. tests/guest/lib.sh; . /out/job' </dev/null >&3 2>&3 3>&-
fi
echo $? >/out/status

# Setting a terminal's mode waits for its output to drain.
stty opost <&3
# A clean reboot would wait for whatever the job left stuck.
echo b >/proc/sysrq-trigger
