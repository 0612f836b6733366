# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Starting Python that uses the library in tests/lib/.

# run_python FILE [ARGUMENT...]: run a script that prints its own results, or none.
run_python() {
	DEVICE=$DEVICE CASES=$CASES PYTHONPATH=tests/lib /usr/bin/python3 -BS "$@"
}

# run_cases FILE...: run the cases in these files. CASES, a part of a title, selects among them.
run_cases() { run_python tests/lib/run_cases.py "$@"; }
