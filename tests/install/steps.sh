# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The boots of one disk, in order. The commands are those of Documentation/install.rst.

export SLOWNESS=2 TMPDIR=/run HOME=/root DEBIAN_FRONTEND=noninteractive
. tests/guest/lib.sh
. tests/guest/lib-workloads.sh

RELEASE=$(uname -r)
ADDRESS=10.77.0.1
LOG=$TMPDIR/command.log

logged() {
	echo "# $*"
	"$@" >"$LOG" 2>&1
	local status=$?
	sed 's/^/#   /' "$LOG"
	return $status
}

# loaded_from DIRECTORY MODULE: by build ID, the loaded module is the file under it.
loaded_from() {
	local file
	file=$(find "/lib/modules/$RELEASE/$1" -name "$2.ko*")
	xz -dcf "$file" >"$TMPDIR/module" &&
		objcopy -O binary -j .note.gnu.build-id "$TMPDIR/module" "$TMPDIR/note" &&
		cmp "$TMPDIR/note" "/sys/module/$2/notes/.note.gnu.build-id"
}

add_device() {
	must ip link add net0 up type dummy
	must ip address add $ADDRESS/24 dev net0
	must rdma link add rxe0 type rxe netdev net0
	must wait_for grep -qs :ffff: /sys/class/infiniband/rxe0/ports/1/gids/{0,1,2}
	must udevadm settle
}

mount_nfs() {
	must mkdir -p /srv/export
	must exportfs -i -o rw,insecure,no_root_squash,no_subtree_check,fsid=0 '*:/srv/export'
	put 'rdma 20049' /proc/fs/nfsd/portlist
	# This fails if the grace period is already over.
	echo Y 2>/dev/null >/proc/fs/nfsd/v4_end_grace
	mount -t nfs -o vers=4.2,proto=rdma,port=20049,retry=0 $ADDRESS:/ /mnt && connected_to 20049
}

# are_from DIRECTORY [DIRECTORY_OF_IB_CM]
are_from() {
	local module
	for module in rdma_cm iw_cm rdma_ucm; do
		check "$module was loaded from $1" loaded_from "$1" $module
	done
	check "ib_cm was loaded from ${2:-$1}" loaded_from "${2:-$1}" ib_cm
}

# runs_on DIRECTORY [DIRECTORY_OF_IB_CM]: with no modprobe, rping and NFS work on those modules.
runs_on() {
	add_device
	check "rping" rping_pair $ADDRESS $ADDRESS
	check "NFS mounts over RDMA" mount_nfs
	check "data reads back" round_trip /mnt/file
	are_from "$@"
}

# The build IDs of the modules that are loaded.
loaded_set() { cat /sys/module/{rdma_cm,iw_cm,rdma_ucm,ib_cm}/notes/.note.gnu.build-id | md5sum; }

# changes_only_files NAME COMMAND...
changes_only_files() {
	local before
	before=$(loaded_set)
	check "$1" logged "${@:2}"
	check "it says how to change over" grep -q 'hawser: .*Reboot to change over' "$LOG"
	check_eq "the loaded modules stay" "$before" "$(loaded_set)"
	check "the mount still works" round_trip /mnt/file
}

# replaced RELEASE: the modules that would load in the place of that kernel's own.
replaced() {
	local files
	files=$(modinfo -k "$1" -n ib_cm iw_cm rdma_cm rdma_ucm) || echo "a module is missing"
	sed -n 's,.*/updates/.*/\(.*\)\.ko.*,\1,p' <<<"$files" | xargs
}

# initramfs_holds RELEASE DIRECTORY
initramfs_holds() { [[ $(lsinitramfs "/boot/initrd.img-$1" | grep '/rdma_cm\.ko') == */"$1/$2"/* ]]; }

nothing_is_left() {
	! find /lib/modules/ /usr/src /var/lib/dkms /usr/include /usr/local /usr/bin /usr/share \
		/usr/lib/systemd /usr/lib/modprobe.d \
		-name '*hawser*' -o -path '/lib/modules/*/updates/*.ko*' | grep .
}

build_outsider() (
	local hawser=/lib/modules/$RELEASE/updates/hawser
	mkdir -p $TMPDIR/outsider && cd $TMPDIR/outsider && cp /out/tests/install/outsider.c . &&
		echo 'obj-m := outsider.o' >Kbuild &&
		logged make -C "/lib/modules/$RELEASE/build" M="$PWD" KCPPFLAGS=-I"$hawser/include" \
			KBUILD_EXTRA_SYMBOLS="$hawser/Module.symvers" &&
		insmod outsider.ko && rmmod outsider
)

has_extras() {
	local version
	version=$(modinfo -F version rdma_cm)
	check_eq "modinfo has the version" "${version:-a version}" "$(cat /sys/module/rdma_cm/version)"
	check_eq "the module is signed" "DKMS module signing key" "$(modinfo -F signer rdma_cm)"
	check "the tool lists the mount's id" grep -q 20049 <(hawser list)
	check "another module builds against ours, and loads" build_outsider
}

# The file stays for all later boots, so stock must also start with it there.
write_rules() {
	must mkdir -p /etc/hawser
	printf '%s\n' "in port 7175 deny" "out port 20049 set dscp 10" >/etc/hawser/rules
}

started_at() { systemctl show --value -p "$1" "$2"; }

rules_came_first() {
	(($(started_at ActiveEnterTimestampMonotonic hawser-rules) <= \
		$(started_at ActiveEnterTimestampMonotonic sysinit.target))) &&
		systemctl is-active --quiet hawser-rules
}

is_denied() {
	! pair 7175 rping -s -a $ADDRESS -p 7175 -C 1 -- \
		timeout 30 rping -c -a $ADDRESS -p 7175 -C 1 &&
		grep -q 'Rule 100 denies' <(hawser why reason rule-denied)
}

is_in_journal() {
	grep -q 'failure rule-denied' <(journalctl --boot --unit hawser-audit --priority warning)
}

rules_hold() {
	check "the rules were loaded before any ordinary service" rules_came_first
	check "the mount has its DSCP" grep -q 'set dscp 10 (rule 110)' <(hawser list peer :20049)
	check "a denied port is closed" is_denied
	check "and the refusal is in the journal" wait_for is_in_journal
}

stop_users() { umount /mnt && systemctl stop nfs-server && modprobe -r rpcrdma; }

# changes_over DIRECTORY: not under the mount, but once that is gone.
changes_over() {
	local before
	before=$(loaded_set)
	check "a change-over is refused under the mount" not logged hawser-change-over
	check "and names NFS" grep -q 'the module rpcrdma uses rdma_cm' "$LOG"
	check_eq "and touches nothing" "$before" "$(loaded_set)"
	must stop_users
	check "changing over without a reboot" logged hawser-change-over
	are_from "$1"
	check "rping works then" rping_pair $ADDRESS $ADDRESS
	check "the rules are loaded" grep -q 'in port 7175 deny' <(hawser rule list)
}

install_release_1() {
	runs_on kernel
	# As NVMe-oF or iSER would. From now on the initramfs loads the connection manager.
	echo rdma_cm >>/etc/initramfs-tools/modules
	must apt-get -qq install "linux-headers-$RELEASE"
	changes_only_files "release 1 installs" apt-get -y install ./release-1/hawser-*.deb
	check "the initramfs has ours" initramfs_holds "$RELEASE" updates/dkms
	must umount /mnt
}

upgrade_packages() {
	runs_on updates/dkms kernel
	check_eq "release 1 runs" 0.1 "$(</sys/module/rdma_cm/version)"
	changes_only_files "the packages upgrade it" apt-get -y install ./build/hawser-*.deb
	check "nothing is left of release 1" \
		test ! -e /usr/src/hawser-0.1 -a ! -e /var/lib/dkms/hawser/0.1
	check_eq "all four modules are ours" "ib_cm iw_cm rdma_cm rdma_ucm" "$(replaced "$RELEASE")"
	check "the initramfs has ours" initramfs_holds "$RELEASE" updates/dkms
	write_rules
	changes_over updates/dkms
}

upgrade_kernel() {
	local new
	runs_on updates/dkms
	has_extras
	rules_hold
	must umount /mnt

	echo IB_CM=stok >/etc/hawser/build.conf
	logged apt-get -y install ./kernel/*.deb
	new=$(linux-version list | linux-version sort | tail -n 1)
	must test "$new" != "$RELEASE"
	check "a misspelt choice fails the build for a newer kernel" \
		grep -q 'IB_CM=stok in /etc/hawser/build.conf' /var/lib/dkms/hawser/*/build/make.log
	must depmod "$new"
	check_eq "which keeps all of stock" "" "$(replaced "$new")"

	echo IB_CM=stock >/etc/hawser/build.conf
	check "once that is mended, the kernel installs" logged dpkg --configure --pending
	check_eq "it keeps its own ib_cm" "iw_cm rdma_cm rdma_ucm" "$(replaced "$new")"
	check "its initramfs has ours" initramfs_holds "$new" updates/dkms
}

purge_packages() {
	local release
	runs_on updates/dkms kernel
	rules_hold
	# The older kernel was built with our ib_cm, which must go although the choice has changed.
	changes_only_files "the packages are purged" apt-get -y purge hawser-dkms hawser-tools
	must rm /etc/hawser/build.conf
	check "no file is left" nothing_is_left
	for release in $(linux-version list); do
		check "the initramfs of $release has stock" initramfs_holds "$release" kernel
	done
	must umount /mnt
}

# A copy of ib_core under updates/ is how a vendor's stack looks to us.
refuses_vendor_stack() {
	local vendor=/lib/modules/$RELEASE/updates/vendor status
	must install -D -t "$vendor" "$(modinfo -n ib_core)"
	must depmod
	! logged scripts/deploy install "/lib/modules/$RELEASE/build" && grep -q OFED "$LOG"
	status=$?
	must rm -r "$vendor"
	must depmod
	return $status
}

install_from_source() {
	runs_on kernel
	must rm -rf /root/hawser
	must git -c safe.directory='*' clone -q file:///out/hawser.git /root/hawser
	must cd /root/hawser
	check "a vendor's stack is refused" refuses_vendor_stack
	changes_only_files "make install" make install SIGN_KEY=/var/lib/dkms/mok.key \
		SIGN_CERT=/var/lib/dkms/mok.pub
	check "the initramfs has ours" initramfs_holds "$RELEASE" updates/hawser
	changes_over updates/hawser
}

uninstall() {
	runs_on updates/hawser
	has_extras
	rules_hold
	check "make uninstall" logged make -C /root/hawser uninstall
	check "no file is left" nothing_is_left
	must umount /mnt
}

back_on_stock() {
	runs_on kernel
	must umount /mnt
}
