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
		packet-lifetime ack-timeout rnr-timer backlog'
	case $1 in
	rule) echo list add delete flush save load help ;;
	add | delete) echo pref in out ;;
	load) compopt -o default 2>/dev/null ;;
	device) _hawser_entries /sys/class/infiniband ;;
	interface) _hawser_entries /sys/class/net ;;
	owner) _hawser_entries /sys/module/rdma_cm/holders ;;
	source-port) echo stable ;;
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
	local filters='id state reason local peer port device interface owner uid rule'
	case $1:$2 in
	*:-n | *:-netns | *:--netns) _hawser_entries /run/netns ;;
	:*) echo list why route addresses watch capture stats kill rule help ;;
	rule:*) _hawser_rule_choices "$2" ;;
	*:state | *:reason) hawser stats all 2>/dev/null | sed -n "s/^$2 \([^ ]*\).*/\1/p" ;;
	*:device) _hawser_entries /sys/class/infiniband ;;
	*:interface) _hawser_entries /sys/class/net ;;
	*:id | *:local | *:peer | *:port | *:owner | *:uid | *:pid | *:since | *:from | *:route | *:rule) ;;
	route:*) echo from interface port owner uid ;;
	addresses:addresses) echo all ;;
	stats:stats) echo all prometheus ;;
	capture:capture) compopt -o default 2>/dev/null ;;
	capture:*) echo count local peer device ;;
	watch:watch) echo "messages $filters" ;;
	watch:*) echo "$filters" ;;
	kill:kill) echo "all $filters pid since" ;;
	list:* | why:* | kill:*) echo "$filters pid since" ;;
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
		choices='--json --pretty --netns --version --help'
	else
		choices=$(_hawser_choices "$command" "${COMP_WORDS[COMP_CWORD - 1]}")
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -F _hawser hawser
