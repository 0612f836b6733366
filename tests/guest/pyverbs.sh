#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The rdmacm tests of rdma-core's own suite.
#
# runs: distro ours rxe siw
# full: debug ours rxe siw

# Debian ships the suite as documentation, some of it compressed.
must mkdir "$TMPDIR/tests"
for file in args_parser base base_rdmacm rdmacm_utils test_rdmacm utils efa_base mlx5_base; do
	must zcat -f /usr/share/doc/rdma-core/tests/$file.py* >"$TMPDIR/tests/$file.py"
done

setup_device
PYTHONPATH=$TMPDIR:$TMPDIR/tests python3 -P tests/guest/lib-pyverbs.py "$IBDEV" "$ADDR4" "$ADDR6"
