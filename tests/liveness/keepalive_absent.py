# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""On iWARP, and on the distribution's ib_cm, an id says that it has no keepalive."""

from cases import case
from cm_id import KEEPALIVE_MS, KEEPALIVE_PROBES, Id
from support import fails


@case()
def the_options_are_refused() -> None:
    id = Id().bind(("10.77.0.1", 0))
    for option in KEEPALIVE_MS, KEEPALIVE_PROBES:
        fails("EOPNOTSUPP", id.set, option, 100)
        fails("EOPNOTSUPP", id.get, option)
