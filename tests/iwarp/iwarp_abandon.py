# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Leave the test provider holding the id of a connect that it has not answered."""

from cm_id import Id

Id().resolve(("10.77.0.1", 7000)).connect(qpn=1)
