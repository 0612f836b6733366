# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Fetch, build, boot and run: see Documentation/testing.rst."""
