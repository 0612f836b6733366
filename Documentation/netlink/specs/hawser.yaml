# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB)
#
# The header is written by hand, and "make lint" checks that this file agrees with it.

name: hawser
protocol: genetlink-legacy
version: 1
uapi-header: rdma/hawser_netlink.h
c-family-name: hawser-genl-name
c-version-name: hawser-genl-version
kernel-policy: per-op

doc: >-
  The ids, failures, counters and rules of Hawser's RDMA connection manager, in the socket's
  network namespace. An attribute that does not apply, is not known, or is not for the asker to
  see is left out. Admin means CAP_NET_ADMIN over the namespace.

definitions:
  - name: reason
    type: enum
    enum-name: hawser-reason
    name-prefix: hawser-reason-
    entries: [
      none, wrong-state, bad-argument, bad-command, unsupported, no-memory, transport-error,
      address-not-local, no-scope, no-interface, port-privileged, port-in-use, port-held-by-tcp,
      ports-exhausted, no-route, wrong-interface, neighbour-silent, gateway-unresolved,
      no-rdma-device, device-in-other-netns, no-gid, no-path, data-too-long, qp-failed,
      nobody-listens, peer-rejected, peer-gave-up, peer-silent, bad-reply, deadline-passed,
      bad-request, target-unknown, reverse-route, listener-on-other-address,
      listener-on-other-interface, listener-in-other-netns, peer-not-local, wrong-qp-type,
      backlog-full, owner-rejected, owner-abandoned, owner-died, disconnect-unanswered,
      neighbour-moved, join-failed, killed, device-removed, removal-waiting, user-limit,
      qp-unavailable, port-not-sending, wrong-partition, cgroup-full, rule-denied, rule-limit,
      rules-awaited, no-listener, false-source, port-down, address-removed, listener-moved,
      mtu-mismatch, qp-error, peer-unreachable, peer-restarted, credentials-changed,
      address-tentative, address-mapped, no-source, interface-enslaved, device-unfit,
      gid-index-too-high, peer-on-this-host, neighbour-table-full, cannot-solicit,
      firewall-drops, host-unreachable ]

  - name: direction
    type: enum
    enum-name: hawser-direction
    name-prefix: hawser-
    value-start: 1
    entries: [ in, out ]

  - name: verdict
    type: enum
    enum-name: hawser-verdict
    name-prefix: hawser-verdict-
    entries: [ none, allow, deny, limit ]

  - name: setting
    type: enum
    enum-name: hawser-setting
    name-prefix: hawser-setting-
    value-start: 1
    entries: [
      tos, service-level, mtu, source-port, wire-ports, response-timeout-ms, retries,
      packet-lifetime, ack-timeout, rnr-timer-us, backlog, keepalive-ms, keepalive-probes ]

  - name: hawser-prefix
    type: struct
    doc: IPv6, a GID, or IPv4 mapped into IPv6, with the bits beyond len zero.
    members:
      - { name: address, type: binary, len: 16, display-hint: ipv6 }
      - { name: len, type: u32 }

  - name: hawser-range
    type: struct
    doc: Both ends belong to it.
    members:
      - { name: first, type: u32 }
      - { name: last, type: u32 }

attribute-sets:
  - name: hawser
    enum-name: hawser-attr
    name-prefix: hawser-a-
    attributes:
      - name: pad
        type: pad
      - name: cookie
        type: u64
        doc: Names an id until the module is unloaded.
      - name: cookies
        type: binary
        sub-type: u64
        checks: { max-len: 32768 }
      - name: state
        type: string
      - name: age-ms
        type: u64
        doc: The time in that state, or since the last such failure.
      - name: local
        type: binary
        doc: A sockaddr_in, sockaddr_in6 or sockaddr_ib, like the next two.
      - name: peer
        type: binary
      - name: other-addr
        type: binary
        doc: The gateway, or the second address that a reason names.
      - name: port-space
        type: u32
        doc: enum rdma_ucm_port_space
      - name: qp-type
        type: u32
        doc: enum ib_uverbs_qp_type
      - name: qpn
        type: u32
      - name: ifindex
        type: u32
        doc: In a question, the interface or VRF to use.
      - name: ifname
        type: string
      - name: other-ifname
        type: string
      - name: device
        type: string
      - name: device-port
        type: u32
      - name: transport
        type: string
        doc: infiniband, roce or iwarp
      - name: gid
        type: binary
        checks: { exact-len: 16 }
        display-hint: ipv6
      - name: gid-index
        type: u32
      - name: roce-version
        type: u32
      - name: owner
        type: nest
        nested-attributes: owner
      - name: holder
        type: nest
        nested-attributes: owner
        doc: Who is in the way, or who killed the connection.
      - name: module
        type: string
      - name: uid
        type: u32
      - name: pid
        type: u32
        doc: For admin and that user. A notification has ns-pid in its place.
      - name: comm
        type: string
        doc: Any bytes. For admin and that user.
      - name: backlog
        type: u32
        doc: Left out if there is no limit.
      - name: pending
        type: u32
      - name: tos
        type: u32
      - name: wire-port
        type: u32
      - name: event
        type: string
      - name: reason
        type: u32
        enum: reason
        doc: rdma/hawser_reason.h names the facts that each reason has.
      - name: status
        type: s32
        doc: A negative errno, or a code from the wire.
      - name: count
        type: u64
      - name: call
        type: string
        doc: The function that failed.
      - name: detail
        type: string
      - name: value
        type: u32
      - name: limit
        type: u32
      - name: elapsed-ms
        type: u32
      - name: reason-counter
        type: nest
        multi-attr: true
        nested-attributes: reason-counter
      - name: state-counter
        type: nest
        multi-attr: true
        nested-attributes: state-counter
        doc: The count is of entries into the state, and the value of the ids in it now.
      - name: latency
        type: nest
        multi-attr: true
        nested-attributes: latency
      - name: phase
        type: string
        doc: address, route, connect, answer or confirm
      - name: sum-ns
        type: u64
      - name: bucket
        type: nest
        multi-attr: true
        nested-attributes: bucket
        doc: Its count leaves out the buckets before it.
      - name: bound-ns
        type: u64
        doc: The longest time in the bucket. The last has none.
      - name: rule
        type: u32
        doc: A rule's preference, which names it. It is never 0.
      - name: rule-spec
        type: nest
        nested-attributes: rule
      - name: hits
        type: u64
        doc: The connections that the rule has acted on.
      - name: connections
        type: u32
        doc: Those that count against its limit now.
      - name: refused
        type: u64
        doc: Those that its limit has refused.
      - name: verdict
        type: u32
        enum: verdict
      - name: direction
        type: u32
        enum: direction
      - name: given
        type: nest
        multi-attr: true
        nested-attributes: given
        doc: A setting that a rule gave.
      - name: setting
        type: u32
        enum: setting
      - name: force
        type: flag
      - name: time-ms
        type: u64
        doc: Since 1970, in UTC.
      - name: peer-qpn
        type: u32
      - name: qp-state
        type: string
        doc: RESET, INIT, RTR, RTS, SQD, SQE or ERR
      - name: mtu
        type: u32
        doc: Of an InfiniBand or RoCE path, in bytes.
      - name: fault
        type: u32
        enum: reason
        doc: Why the id is cut off now.
      - name: rtt-ns
        type: u64
      - name: all-netns
        type: flag
        doc: Cover every namespace. It is for an admin of the initial one.
      - name: netns
        type: u32
        doc: The inode number of a network namespace.
      - name: time-ns
        type: u64
        doc: Since 1970, in UTC.
      - name: ns-pid
        type: nest
        multi-attr: true
        nested-attributes: ns-pid
        doc: >-
          The number of a process in its own PID namespace and, for a reader in the initial user
          namespace, in the initial one.
      - name: pid-ns
        type: u32
        doc: The inode number of a PID namespace.
      - name: cgroup
        type: string
        doc: For an admin in the initial user namespace.
      - name: service
        type: u32
        doc: The server's port.
      - name: lost
        type: u32
        doc: How many earlier notifications found no memory.

  - name: owner
    subset-of: hawser
    attributes:
      - name: module
      - name: uid
      - name: pid
      - name: ns-pid
      - name: comm
      - name: cgroup

  - name: ns-pid
    subset-of: hawser
    attributes:
      - name: pid-ns
      - name: pid

  - name: reason-counter
    subset-of: hawser
    attributes:
      - name: reason
      - name: count

  - name: state-counter
    subset-of: hawser
    attributes:
      - name: state
      - name: count
      - name: value

  - name: latency
    subset-of: hawser
    attributes:
      - name: phase
      - name: sum-ns
      - name: bucket

  - name: bucket
    subset-of: hawser
    attributes:
      - name: count
      - name: bound-ns

  - name: given
    subset-of: hawser
    attributes:
      - name: setting
      - name: value
      - name: rule
      - name: force

  - name: rule
    enum-name: hawser-rule-attr
    name-prefix: hawser-rule-a-
    attributes:
      - name: direction
        type: u32
        enum: direction
        doc: Required.
      - name: from
        type: binary
        struct: hawser-prefix
        doc: The side that connects.
      - name: to
        type: binary
        struct: hawser-prefix
        doc: The side that listens.
      - name: ports
        type: binary
        doc: An array of up to 16 of struct hawser_range, within 1 to 65535.
      - name: ifname
        type: string
        doc: An interface or a VRF.
      - name: device
        type: string
      - name: device-port
        type: u32
      - name: uids
        type: binary
        struct: hawser-range
      - name: cgroup
        type: string
      - name: owner
        type: string
      - name: verdict
        type: u32
        enum: verdict
      - name: limit
        type: u32
        doc: Only with the verdict limit, like per-peer.
      - name: per-peer
        type: flag
      - name: log
        type: flag
      - name: settings
        type: nest
        nested-attributes: settings
      - name: force
        type: flag
        doc: The settings override a program's own.

  - name: settings
    doc: rdma/hawser_rule.h gives the range of each.
    enum-name: hawser-setting
    name-prefix: hawser-setting-
    attributes:
      - { name: tos, type: u32 }
      - { name: service-level, type: u32 }
      - { name: mtu, type: u32 }
      - { name: source-port, type: u32 }
      - { name: wire-ports, type: u32 }
      - { name: response-timeout-ms, type: u32 }
      - { name: retries, type: u32 }
      - { name: packet-lifetime, type: u32 }
      - { name: ack-timeout, type: u32 }
      - { name: rnr-timer-us, type: u32 }
      - { name: backlog, type: u32 }
      - { name: keepalive-ms, type: u32 }
      - { name: keepalive-probes, type: u32 }

operations:
  enum-name: hawser-command
  name-prefix: hawser-cmd-
  list:
    - name: id
      doc: Each id.
      attribute-set: hawser
      dump:
        request:
          attributes: [ all-netns ]
        reply:
          attributes: [
            cookie, state, age-ms, local, peer, direction, port-space, qp-type, qpn, peer-qpn,
            qp-state, mtu, fault, ifname, device, device-port, transport, owner, reason, tos,
            wire-port, backlog, pending, rule, verdict, given, netns ]

    - name: failure
      doc: Recent failures, oldest first. Without admin, only those of the asker's own ids.
      attribute-set: hawser
      dump:
        request:
          attributes: [ all-netns ]
        reply:
          attributes: [
            reason, status, local, peer, other-addr, ifname, other-ifname, device, device-port,
            call, detail, state, value, limit, elapsed-ms, rule, verdict, given, port-space,
            age-ms, count, cookie, owner, holder, netns, time-ns, lost ]

    - name: route
      doc: >-
        What a connection to peer would use or, without peer, what a bind to local would find.
        If a step fails, the reply has a reason. The rules are asked about the sender, unless
        module, comm or uid names another owner. It sends no packet, and records nothing.
      attribute-set: hawser
      do:
        request:
          attributes: [ local, peer, ifindex, module, comm, uid ]
        reply:
          attributes: [
            reason, status, local, peer, other-addr, ifname, other-ifname, device, device-port,
            call, detail, state, value, limit, elapsed-ms, rule, verdict, given, transport, mtu,
            gid, gid-index, roce-version ]

    - name: stats
      doc: The namespace's counters.
      attribute-set: hawser
      do:
        reply:
          attributes: [ reason-counter, state-counter, latency ]
      dump:
        request:
          attributes: [ all-netns ]
        reply:
          attributes: [ reason-counter, state-counter, latency, netns ]

    - name: kill
      doc: End those of the ids that are connected or connecting. The reply names them.
      attribute-set: hawser
      flags: [ uns-admin-perm ]
      do:
        request:
          attributes: [ cookies ]
        reply:
          attributes: [ cookies ]

    - name: event
      doc: An id has an event. It is also sent to monitor-all.
      attribute-set: hawser
      event:
        attributes: [
          cookie, state, age-ms, local, peer, direction, port-space, qp-type, qpn, peer-qpn,
          qp-state, mtu, fault, ifname, device, device-port, transport, owner, reason, tos,
          wire-port, backlog, pending, rule, verdict, given, netns, event, status, time-ns, lost ]
      mcgrp: monitor

    - name: rule
      doc: The rules in order, all from one version of the table.
      attribute-set: hawser
      flags: [ uns-admin-perm ]
      dump:
        reply:
          attributes: [ rule, rule-spec, hits, connections, refused ]

    - name: rule-add
      doc: >-
        Add a rule; without a preference, last. It gives EEXIST if that is taken, and ENOSPC if
        the table is full.
      attribute-set: hawser
      flags: [ uns-admin-perm ]
      do:
        request:
          attributes: [ rule, rule-spec ]

    - name: rule-delete
      doc: Delete the first rule that has what is given, or give ENOENT.
      attribute-set: hawser
      flags: [ uns-admin-perm ]
      do:
        request:
          attributes: [ rule, rule-spec ]

    - name: rule-begin
      doc: Open an empty draft of the table, or give EBUSY while another socket has one.
      attribute-set: hawser
      flags: [ uns-admin-perm ]
      do: {}

    - name: rule-stage
      doc: >-
        Add to the draft, in rising order of preference. A rule that cannot be staged discards
        the draft, and so does closing the socket. Staging and committing then give ESTALE.
      attribute-set: hawser
      flags: [ uns-admin-perm ]
      do:
        request:
          attributes: [ rule, rule-spec ]

    - name: rule-commit
      doc: Put the draft in force.
      attribute-set: hawser
      flags: [ uns-admin-perm ]
      do: {}

    - name: log
      doc: A rule logs a connection. It is also sent to monitor-all and audit.
      attribute-set: hawser
      event:
        attributes: [
          rule, verdict, direction, time-ms, local, peer, ifname, device, device-port, owner,
          netns, time-ns, lost ]
      mcgrp: monitor

    - name: ping
      doc: >-
        Ask the peer's connection manager once, and wait for limit milliseconds. The first
        message is as the reply to route. Unless it has a reason, a second has rtt-ns or a
        reason.
      attribute-set: hawser
      dump:
        request:
          attributes: [ local, peer, ifindex, limit ]
        reply:
          attributes: [
            reason, status, local, peer, other-addr, ifname, other-ifname, device, device-port,
            call, detail, state, value, limit, elapsed-ms, rule, verdict, given, transport, mtu,
            gid, gid-index, roce-version, rtt-ns ]

    - name: tally
      doc: >-
        The counters of failures by device and service. Those of a reason add up to its
        reason-counter.
      attribute-set: hawser
      dump:
        request:
          attributes: [ all-netns ]
        reply:
          attributes: [ reason, count, device, service, netns ]

    - name: failure-ntf
      doc: A failure has been recorded. It is also sent to monitor-all and audit.
      value: 2
      notify: failure
      mcgrp: monitor

# Joining needs admin. The last two carry the notifications of every namespace, and only in
# the initial one.
mcast-groups:
  list:
    - { name: monitor, c-define-name: hawser-genl-monitor }
    - { name: monitor-all, c-define-name: hawser-genl-monitor-all }
    - { name: audit, c-define-name: hawser-genl-audit }
