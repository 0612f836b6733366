#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Load the modules of tests/kunit/ and report each of their cases.
#
# runs: debug ours none

# KTAP indents a suite's plan and cases by four spaces, and a case's parameters by eight.
report() {
	local line suite planned=0 reported=0
	while IFS= read -r line; do
		case $line in
		"    # Subtest: "*) suite=${line##* } ;;
		"    1.."*) ((planned += ${line##*.})) ;;
		"    ok "* | "    not ok "*)
			[[ $line =~ ^\ +(.*ok)\ [0-9]+\ (.*) ]]
			echo "${BASH_REMATCH[1]} - $suite: ${BASH_REMATCH[2]}"
			((++reported))
			;;
		"not ok "*) fail "suite $suite" ;;
		*) echo "# $line" ;;
		esac
	done
	((planned && planned == reported)) || fail "$1: $reported of $planned cases reported"
}

for file in "$MODULE_DIR"/updates/hawser_kunit*.ko; do
	module=${file##*/}
	module=${module%.ko}
	must dmesg --clear
	must modprobe "$module"
	report "$module" < <(dmesg --notime)
done
