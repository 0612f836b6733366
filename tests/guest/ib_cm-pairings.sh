# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Two guests carry data both ways on RoCE, in each pairing of ours, fallback and stock.
# They change their modules as they go, since a boot for each pairing would take far longer.
#
# runs: distro mixed rxe

. tests/guest/lib-workloads.sh
. tests/guest/lib-peer.sh

# The first guest was booted with our modules and the second with stock's.
declare -A HOME_OF=([ours]=$PEER [stock]=$PEER)
HOME_OF[$CM]=/out
declare -A FILES=([ours]=${HOME_OF[ours]}$MODULE_DIR/updates
	[stock]=$MODULE_DIR/kernel/drivers/infiniband/core)
LOADED=$CM

# build_id ours|stock MODULE
build_id() { /busybox grep -o "\b$2=[0-9a-f]*" "${HOME_OF[$1]}/settings"; }

# become ours|fallback|stock
become() {
	local upper=${1/fallback/ours} lower=${1/fallback/stock} module ids=()
	local -A whose=([hawser_addr]=ours [ib_cm]=$lower [iw_cm]=$upper [rdma_cm]=$upper
		[rdma_ucm]=$upper)
	if [[ $1 != "$LOADED" ]]; then
		must wait_for rmmod rdma_ucm
		must rmmod rdma_cm iw_cm ib_cm
		for module in hawser_addr ib_cm iw_cm rdma_cm rdma_ucm; do
			[[ -d /sys/module/$module ]] ||
				must insmod "${FILES[${whose[$module]}]}/$module.ko"
		done
		LOADED=$1
	fi
	for module in "${CM_MODULES[@]}"; do
		ids+=("$(build_id "${whose[$module]}" "$module")")
	done
	CM=$upper IB_CM=$lower BUILD_IDS=${ids[*]} load_cm
}

# ping_across NAME SERVING_GUEST
ping_across() {
	local address=10.77.0.$(($2 + 1))
	if ((GUEST == $2)); then
		check "$1" pair 7174 says 3 'server ping data' rping -s -a "$address" -C 3 -vV -- \
			meet "$1"
	else
		meet "$1"
		check "$1" rping_client "$address"
	fi
}

trap 'become "$CM"; umount "$PEER"' EXIT
join_peer

for pairing in ours+ours ours+fallback fallback+fallback fallback+stock ours+stock; do
	managers=("${pairing%+*}" "${pairing#*+}")
	become "${managers[GUEST]}"
	ping_across "$pairing, the first serving" 0
	ping_across "$pairing, the second serving" 1
	meet "$pairing"
done
