# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB)
#
# The header is written by hand, and "make lint" checks that this file agrees with it.

name: hawser_mad
protocol: genetlink-legacy
version: 1
uapi-header: rdma/hawser_mad.h
c-family-name: hawser-mad-genl-name
c-version-name: hawser-mad-genl-version

doc: >-
  The messages that Hawser's ib_cm sends, receives and drops. They hold every user's private
  data, so the family exists only in the initial network namespace, and needs CAP_NET_ADMIN
  there.

definitions:
  - name: fate
    type: enum
    enum-name: hawser-mad-fate
    name-prefix: hawser-mad-
    entries: [ sent, received, dropped ]

attribute-sets:
  - name: message
    enum-name: hawser-mad-attr
    name-prefix: hawser-mad-a-
    attributes:
      - name: pad
        type: pad
      - name: sequence
        type: u32
        doc: A gap is the number of notifications lost.
      - name: time-ns
        type: u64
        doc: Since 1970, in UTC.
      - name: fate
        type: u32
        enum: fate
      - name: drop
        type: string
        doc: The counter in the port's cm_drops.
      - name: device
        type: string
      - name: device-port
        type: u32
      - name: roce
        type: flag
      - name: local-gid
        type: binary
        checks: { exact-len: 16 }
        display-hint: ipv6
        doc: Not in a drop, nor without a GRH.
      - name: peer-gid
        type: binary
        checks: { exact-len: 16 }
        display-hint: ipv6
        doc: Zero if it is not known.
      - name: peer-lid
        type: u32
      - name: data
        type: binary
        checks: { exact-len: 256 }
        display-hint: hex
        doc: The datagram, as on the wire.

operations:
  enum-name: hawser-mad-command
  name-prefix: hawser-mad-cmd-
  list:
    - name: start
      doc: Give it after joining the group. Notifications come until that has no member.
      attribute-set: message
      flags: [ admin-perm ]
      do: {}

    - name: message
      doc: A message that is received and then dropped gives two of these.
      attribute-set: message
      event:
        attributes: [
          sequence, time-ns, fate, drop, device, device-port, roce, local-gid, peer-gid,
          peer-lid, data ]
      mcgrp: messages

mcast-groups:
  list:
    - { name: messages, c-define-name: hawser-mad-genl-group }
