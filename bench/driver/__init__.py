# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The host's part of the benchmark."""
