# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034
#
# An NVMe-oF target and its host in one guest.

NVMET=/sys/kernel/config/nvmet
NQN=nqn.2014-08.org.example:hawser
NVME_PORT=4420

# nvme_serve ADDRESS
nvme_serve() {
	local subsystem=$NVMET/subsystems/$NQN family=ipv4
	[[ $1 != *:* ]] || family=ipv6
	must modprobe brd rd_nr=1 rd_size=16384
	must modprobe -a nvmet-rdma nvme-rdma
	mount_configfs
	must mkdir "$subsystem" "$subsystem/namespaces/1" $NVMET/ports/1
	put 1 "$subsystem/attr_allow_any_host"
	put /dev/ram0 "$subsystem/namespaces/1/device_path"
	put 1 "$subsystem/namespaces/1/enable"
	put rdma $NVMET/ports/1/addr_trtype
	put $family $NVMET/ports/1/addr_adrfam
	put "$1" $NVMET/ports/1/addr_traddr
	put $NVME_PORT $NVMET/ports/1/addr_trsvcid
	nvme_listen
}

# The target listens only while a subsystem is linked into its port.
nvme_listen() { must ln -s "$NVMET/subsystems/$NQN" $NVMET/ports/1/subsystems/; }
nvme_unlisten() { rm -f "$NVMET/ports/1/subsystems/$NQN"; }

nvme_find_disk() {
	NVME_DISK=$(compgen -G '/dev/nvme*n1')
}

# nvme_connect ADDRESS: sets NVME_DISK.
nvme_connect() {
	echo "transport=rdma,traddr=$1,trsvcid=$NVME_PORT,nqn=$NQN,nr_io_queues=1,queue_size=16,\
reconnect_delay=1,keep_alive_tmo=120" >/dev/nvme-fabrics && wait_for nvme_find_disk
}

nvme_state_is() { [[ $(</sys/class/nvme/nvme0/state) == "$1" ]]; }

nvme_stop() {
	local controller
	for controller in /sys/class/nvme/nvme*; do
		[[ ! -e $controller ]] || echo 1 >"$controller/delete_controller"
	done
	[[ -d $NVMET/ports/1 ]] || return 0
	nvme_unlisten
	rmdir $NVMET/ports/1 "$NVMET/subsystems/$NQN"{/namespaces/1,}
}
