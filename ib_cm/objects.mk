# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

ib_cm-y += $(addprefix ib_cm/,capture.o counters.o device.o echo.o event.o format.o handle.o \
	id.o keepalive.o listener.o main.o outbox.o parse.o path.o peer.o qp.o receive.o \
	reject.o request.o send.o states.o table.o trace.o unheard.o)
ib_cm-y += include/compat/ib_cm_mra.o

CFLAGS_ib_cm/trace.o := -I$(src)/ib_cm
