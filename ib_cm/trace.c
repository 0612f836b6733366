// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#include "trace.h"
#endif
