# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Bash completion for hawser(8).

# Only plain names: compgen expands its words, and others choose these.
_hawser_entries() {
	local path
	for path in "$1"/*; do
		[[ ${path##*/} == *[![:alnum:]_.-]* ]] || echo "${path##*/}"
	done
}

# _hawser_rule_choices PREVIOUS_WORD
_hawser_rule_choices() {
	local settings='dscp tos service-level mtu source-port wire-ports response-timeout retries
		packet-lifetime ack-timeout rnr-timer backlog keepalive keepalive-probes'
	case $1 in
	rule) echo list add delete flush save load help ;;
	add | delete) echo pref in out ;;
	load) compopt -o default 2>/dev/null ;;
	device) _hawser_entries /sys/class/infiniband ;;
	interface) _hawser_entries /sys/class/net ;;
	owner) _hawser_entries /sys/module/rdma_cm/holders ;;
	source-port) echo stable ;;
	keepalive) echo off ;;
	keepalive-probes) ;;
	mtu) echo 256 512 1024 2048 4096 ;;
	set) echo "$settings" ;;
	list | flush | save | pref | from | to | port | uid | cgroup | limit) ;;
	dscp | tos | service-level | wire-ports | retries | backlog | *-time* | *-lifetime) ;;
	*) echo "in out from to port interface device uid cgroup owner allow deny limit per-peer
		log set force $settings" ;;
	esac
}

# _hawser_choices COMMAND PREVIOUS_WORD
_hawser_choices() {
	local commands='list why route ping addresses watch capture audit stats kill rule report version'
	local filters='not id state reason local peer port sport dport port-space device interface owner
		uid user pid cgroup netns rule'
	case $1:$2 in
	*:-n | *:-netns | *:--netns | *:netns) _hawser_entries /run/netns ;;
	:*) echo "$commands help" ;;
	help:help) echo "$commands filter" ;;
	rule:*) _hawser_rule_choices "$2" ;;
	*:state | *:reason | *:fault)
		hawser stats all 2>/dev/null | sed -n "s/^${2/fault/reason} \([^ ]*\).*/\1/p"
		;;
	*:event)
		echo failure log established disconnected rejected unreachable device-removal \
			connect-{request,response,error} address-{resolved,error,change} \
			route-{resolved,error} multicast-{join,error} timewait-exit
		;;
	*:device) _hawser_entries /sys/class/infiniband ;;
	*:interface) _hawser_entries /sys/class/net ;;
	*:user) compgen -u | sed '/[^[:alnum:]_.-]/d' ;;
	*:direction) echo in out ;;
	*:port-space) echo tcp udp ib ipoib sdp ;;
	*:qp-type) echo RC UC UD XRC_INI XRC_TGT ;;
	*:qp-state) echo RESET INIT RTR RTS SQD SQE ERR ;;
	*:id | *:local | *:peer | *:port | *:[sd]port | *:owner | *:uid | *:pid | *:cgroup | *:qpn) ;;
	*:since | *:from | *:route | *:ping | *:rule | *:count | *:timeout) ;;
	route:*) echo from interface port owner uid ;;
	ping:*) echo from interface count timeout ;;
	addresses:addresses) echo all ;;
	stats:stats) echo all prometheus ;;
	capture:capture) compopt -o default 2>/dev/null ;;
	capture:*) echo count local peer device ;;
	watch:watch) echo "messages $filters event direction qpn qp-type" ;;
	watch:* | audit:*) echo "$filters event direction qpn qp-type" ;;
	why:*) echo "$filters since" ;;
	kill:kill) echo "all $filters since fault direction qpn qp-type qp-state" ;;
	list:* | kill:*) echo "$filters since fault direction qpn qp-type qp-state" ;;
	esac
}

_hawser() {
	local current=${COMP_WORDS[COMP_CWORD]} command='' choices i
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		-n | -netns | --netns) ((++i)) ;;
		-*) ;;
		*) command=${command:-${COMP_WORDS[i]}} ;;
		esac
	done
	if [[ $current == -* ]]; then
		choices='--json --pretty --all-netns --netns --dry-run --version --help'
	else
		choices=$(_hawser_choices "$command" "${COMP_WORDS[COMP_CWORD - 1]}")
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -F _hawser hawser
