// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What each reason means and what to try, as templates; see template.c. A command that
 * cures a fault of this host's set-up follows the word "run", and the tests run it.
 */
#include <stdlib.h>
#include <string.h>

#include "hawser.h"

#define PREFERS \
	"< The routing table prefers {other_interface} to the source's interface, {interface}.>"

static const struct {
	const char *message;
	const char *advice;
} explanations[HAWSER_NR_REASONS] = {
	[HAWSER_REASON_WRONG_STATE] = {
		"<{call}()|A call> is not allowed< while the id is {state}| in the id's state>.",
		"check the order of the application's calls; \"hawser watch\" shows its events.",
	},
	[HAWSER_REASON_BAD_ARGUMENT] = {
		"<{call}()|A call> was given an argument that is not valid.",
		"check the address family, port space and option values that the application passes.",
	},
	[HAWSER_REASON_BAD_COMMAND] = {
		"Command< {value}> to /dev/infiniband/rdma_cm is unknown or malformed, or names an id of another channel.",
		"nothing, if librdmacm was only probing for a newer kernel; else run the program under strace.",
	},
	[HAWSER_REASON_UNSUPPORTED] = {
		"<{device}|The transport> does not support what <{call}()|the call> asked for.",
		"use InfiniBand or RoCE for datagrams and multicast, and InfiniBand for AF_IB.",
	},
	[HAWSER_REASON_NO_MEMORY] = {
		"The kernel had no memory< for {call}()>.",
		"free memory, or raise the limit of the owner's cgroup.",
	},
	[HAWSER_REASON_TRANSPORT_ERROR] = {
		"The driver< of {device}> or the layer above it <failed {call}()|reported an error>< with {error}>.",
		"look at \"rdma link\" and at the driver's messages in the kernel log.",
	},
	[HAWSER_REASON_ADDRESS_NOT_LOCAL] = {
		"<{local:host} is on {other_interface}, but the id is tied to {interface}|No interface in this network namespace has the address {local:host}>.",
		"bind to one of \"hawser addresses\", or wait until the address has been configured.",
	},
	[HAWSER_REASON_NO_SCOPE] = {
		"A link-local address was given without a scope, so its interface is not known.",
		"write it as fe80::1%eth0, or use a global address.",
	},
	[HAWSER_REASON_NO_INTERFACE] = {
		"This network namespace has no interface with< the index {value}| that index>.",
		"compare the address's scope with \"ip link\"; an interface that is made again gets a new index.",
	},
	[HAWSER_REASON_PORT_PRIVILEGED] = {
		"Port {local_port} is below {limit}, and so needs CAP_NET_BIND_SERVICE.",
		"use a higher port, or give the program that capability.",
	},
	[HAWSER_REASON_PORT_IN_USE] = {
		"<Port {local_port}|The port> is held by <the module {holder.module}|{holder}|another id><, on {other}>.",
		"stop the holder or choose another port; \"hawser list< port {local_port}>\" shows it.",
	},
	[HAWSER_REASON_PORT_HELD_BY_TCP] = {
		"A TCP socket has <port {local_port}|the port>, which iWARP< on {device}> shares with TCP.",
		"find it with \"ss -tanp< sport = :{local_port}>\", and give one of the two another port.< If both need it, run iwpmd; or add {value} to /sys/module/iw_cm/parameters/unreserved_ports, which lets the adapter take that port's connections from TCP.>",
	},
	[HAWSER_REASON_PORTS_EXHAUSTED] = {
		"Every ephemeral port from {value} to {limit} is taken or reserved.",
		"widen net.ipv4.ip_local_port_range, or look in \"hawser list\" for a program that leaks ids.",
	},
	[HAWSER_REASON_NO_ROUTE] = {
		"The routing table has no usable route to {peer:host}.< {other_interface}, which has an RDMA device, is switched off, and so has no routes.>",
		"see \"ip route get {peer:host}\", \"ip rule\" and \"rdma link\"; add a route, or bring its interface up.",
	},
	[HAWSER_REASON_WRONG_INTERFACE] = {
		"The id is tied to <{interface}|one interface>, but the route to {peer:host} leaves by <{other_interface}|another>.",
		"bind to no address, or to one of <{other_interface}|the route's interface>; or add a route to {peer:host} by <{interface}|the id's interface>.",
	},
	[HAWSER_REASON_NEIGHBOUR_SILENT] = {
		"The next hop< {other:host}>< on {interface}> did not answer ARP or neighbour discovery< in {elapsed_ms}>."
		PREFERS,
		"check that it is up, still has that address (see \"hawser why\" there) and is on this link and VLAN, and on IPv6 that no firewall drops ICMPv6; see \"ip neighbour\".",
	},
	[HAWSER_REASON_GATEWAY_UNRESOLVED] = {
		"{peer:host} is behind an IPoIB gateway, and no daemon gave its GID.",
		"run ibacm, or reach the peer by an address on its own subnet.",
	},
	[HAWSER_REASON_NO_RDMA_DEVICE] = {
		"<The route to {peer:host} leaves by {interface}, which has no RDMA device|{local:host} is on {interface}, which has no RDMA device|No RDMA device fits the address>.",
		"use an address of \"hawser addresses\"; if there is none, load the adapter's RDMA driver, or give an Ethernet interface a software device.",
	},
	[HAWSER_REASON_DEVICE_IN_OTHER_NETNS] = {
		"The RDMA device of <{interface}|the interface> belongs to another network namespace.",
		"move an adapter here, from its own namespace, with \"rdma dev set DEVICE netns NAME\". rxe and siw cannot be moved: share all devices with \"rdma system set netns shared\", which works only while the host has no other namespace.",
	},
	[HAWSER_REASON_NO_GID] = {
		"<{device}|The RDMA device> has no <RoCE v{value} >GID for {local:host}< on {interface}>.< That address is on {other_interface}.>",
		"<use a source address of {interface}, and not one of {other_interface}, in the program and in the route's \"src\"|check that the GID table has room, that the port is the active one of its bond, and default_roce_mode in configfs>.",
	},
	[HAWSER_REASON_NO_PATH] = {
		"No path to {peer:host} could be had< on {device}>.",
		"on InfiniBand, check that a subnet manager runs and that both ports are in the partition; on RoCE, the interface and its MTU.",
	},
	[HAWSER_REASON_DATA_TOO_LONG] = {
		"<{call}()|A call> was given {value} bytes of private data, and the limit is {limit}.",
		"send the rest once the connection is established.",
	},
	[HAWSER_REASON_QP_FAILED] = {
		"<{device}|The device> would not create or modify the QP< in {call}()>.",
		"compare the QP's sizes, initiator depth and responder resources with \"ibv_devinfo -v\".",
	},
	[HAWSER_REASON_NOBODY_LISTENS] = {
		"Nobody listens for RDMA connections on the port that was asked for.",
		"run \"hawser list state listening\" on the server; check the port, and that the service has RDMA enabled.",
	},
	[HAWSER_REASON_PEER_REJECTED] = {
		"{peer} rejected the connection<: {detail}>.",
		"run \"hawser why\" and \"hawser addresses all\" there, or read the service's log, as only that side knows the cause.",
	},
	[HAWSER_REASON_PEER_GAVE_UP] = {
		"{peer} withdrew before the connection was established<: {detail}>.",
		"see whether it exited or timed out; the protocol says \"timeout\" for both. If \"hawser list state listening\" shows requests as pending, the server is not accepting: see whether its process is stopped or stuck.",
	},
	[HAWSER_REASON_PEER_SILENT] = {
		"{peer} never answered<: {value} tries in {elapsed_ms}| in {elapsed_ms}>."
		PREFERS,
		"<bind to an address of {other_interface}, or see that the answers arrive on {interface} (the peer's routes, and arp_ignore here). Else >run \"hawser why\" and \"hawser route {local:host} from {peer:host}\" on the peer; check that it has a device of the same kind and RoCE version, and that no firewall drops UDP port 4791 (RoCE v2) or the TCP port (iWARP). \"tc -s qdisc\" on both hosts shows what their queues drop.",
	},
	[HAWSER_REASON_BAD_REPLY] = {
		"The reply of {peer} cannot be used.",
		"check that both sides agree on the Q_Key, or on the version of SDP.",
	},
	[HAWSER_REASON_DEADLINE_PASSED] = {
		"The id was still <{state}|being set up> when its deadline< of {limit} ms> passed.",
		"allow longer, or find out why that step is slow with \"hawser stats\".",
	},
	[HAWSER_REASON_BAD_REQUEST] = {
		"A request< on {device}> had a malformed header, or addresses that no peer can have.",
		"find the sender in a packet capture; it may use AF_IB without writing an IP header.",
	},
	[HAWSER_REASON_TARGET_UNKNOWN] = {
		"A request< from {peer:host}> was for <{local:host}|an address>, which is not on <{device}|the device> where it arrived.",
		"check for address translation on the way, and set arp_ignore if several interfaces share a subnet.",
	},
	[HAWSER_REASON_REVERSE_ROUTE] = {
		"A request from {peer:host} arrived< on {interface}>, but <the route back leaves by {other_interface}|there is no route back that way>.",
		"add a route to {peer:host}< by {interface}>, or a rule that routes by source address.",
	},
	[HAWSER_REASON_LISTENER_ON_OTHER_ADDRESS] = {
		"A request was for {local}, but <the module {holder.module}|{holder}|the service> listens on <{other}|another address>.",
		"connect to that address, or listen on the wildcard.",
	},
	[HAWSER_REASON_LISTENER_ON_OTHER_INTERFACE] = {
		"A request for {local} arrived< on {interface}>, but <the module {holder.module}|{holder}|the service> listens only on <{other_interface}|another interface>.",
		"connect through the listener's interface, or do not tie it to one.",
	},
	[HAWSER_REASON_LISTENER_IN_OTHER_NETNS] = {
		"A request for {local} arrived< on {interface}>, but the listener on that port is in another network namespace.",
		"run the service in this namespace, or connect to an address of its own.",
	},
	[HAWSER_REASON_PEER_NOT_LOCAL] = {
		"A request for {local} came from {peer:host}, but the service listens on a loopback address, which takes only requests that stay within this host.",
		"listen on 0.0.0.0 or ::, or on an address of the device.",
	},
	[HAWSER_REASON_WRONG_QP_TYPE] = {
		"A request< from {peer:host}> asked for QP type {value}, but the listener's is {limit} (2 is RC, 3 UC, 4 UD, 10 XRC).",
		"give both sides the same QP type.",
	},
	[HAWSER_REASON_BACKLOG_FULL] = {
		"A request< from {peer:host}> was turned away, because the listener's backlog< of {limit}> is full.",
		"see whether the server is stuck, and otherwise raise its backlog.",
	},
	[HAWSER_REASON_OWNER_REJECTED] = {
		"<The module {owner.module}|{owner}|The application> rejected <{peer}|the peer>.",
		"look in its own log and at its access rules.",
	},
	[HAWSER_REASON_OWNER_ABANDONED] = {
		"<The module {owner.module}|{owner}|The application> destroyed the request< of {peer}> without answering it.",
		"look in its own log; it may have been shutting down, or short of resources.",
	},
	[HAWSER_REASON_OWNER_DIED] = {
		"<{owner}|The application> exited with the request< of {peer}> unanswered.",
		"find out why it ended: its log, a core dump, or the OOM killer.",
	},
	[HAWSER_REASON_DISCONNECT_UNANSWERED] = {
		"{peer} never acknowledged the disconnect.",
		"check that it is still up; its application must also call rdma_disconnect() or destroy its id.",
	},
	[HAWSER_REASON_NEIGHBOUR_MOVED] = {
		"The link address of {peer:host} changed under the connection.",
		"reconnect; if there was no failover, look for a second host with that address.",
	},
	[HAWSER_REASON_JOIN_FAILED] = {
		"The multicast group< {other:host}> could not be joined< on {device}>.",
		"on InfiniBand, compare the group's Q_Key, MTU and rate in \"saquery -g\" with the port's; for ENOBUFS, raise /sys/module/rdma_cm/parameters/max_user_igmp_addresses.",
	},
	[HAWSER_REASON_KILLED] = {
		"The connection, or the attempt at one, was ended from outside<, by {holder}>.",
		"ask whoever ran \"hawser kill\".",
	},
	[HAWSER_REASON_DEVICE_REMOVED] = {
		"<{device}|The device> was removed under the id.",
		"if that was not meant, look in the kernel log for a reset of the driver.",
	},
	[HAWSER_REASON_REMOVAL_WAITING] = {
		"The removal of <{device}|a device> has waited< {elapsed_ms}> for <the module {owner.module}|{owner}|an owner> to destroy an id.",
		"stop that owner; \"hawser list< device {device}>\" shows what is left.",
	},
	[HAWSER_REASON_USER_LIMIT] = {
		"The user has reached <{detail}|a limit><, which is {limit}>.",
		"look in \"hawser list\" for a program that leaks or is stuck, or raise /sys/module/rdma_ucm/parameters/<{detail}>.",
	},
	[HAWSER_REASON_QP_UNAVAILABLE] = {
		"The QP that was named belongs to another user, or serves another connection.",
		"check the QP number that the application passes; see \"rdma resource show qp\".",
	},
	[HAWSER_REASON_PORT_NOT_SENDING] = {
		"<{device}|The device> did not send a management packet< for {peer}>.",
		"look for an error of its driver in the kernel log; if others on that port fail too, reset the device.",
	},
	[HAWSER_REASON_WRONG_PARTITION] = {
		"A request from {peer} names one partition, but its packet travelled in another.",
		"if the sender's adapter cannot choose the P_Key of a management packet, run: echo N | sudo tee /sys/module/rdma_cm/parameters/check_partition",
	},
	[HAWSER_REASON_CGROUP_FULL] = {
		"A request from {peer} was turned away, because the listener's memory cgroup is nearly full.",
		"raise memory.max or memory.high of the listener's cgroup, or have the program use less.",
	},
	[HAWSER_REASON_RULE_DENIED] = {
		"Rule {rule} denies the connection< with {peer:host}>.",
		"see \"hawser rule list\"; to let it through, add an allow rule with a lower pref.",
	},
	[HAWSER_REASON_RULE_LIMIT] = {
		"Rule {rule} has reached its limit< of {limit}>, and refused the connection< with {peer:host}>.",
		"see who holds the others in \"hawser list rule {rule}\", or raise the limit. \"hawser rule list\" says whether it is per peer.",
	},
	[HAWSER_REASON_RULES_AWAITED] = {
		"A request< from {peer:host}> was refused, because the rules have not been loaded yet.",
		"run \"hawser rule load /etc/hawser/rules\", which names a line at fault; \"hawser rule flush\" does without rules.",
	},
	[HAWSER_REASON_NO_LISTENER] = {
		"{peer} asked for {local}, where nobody listens for RDMA connections.",
		"start the service with RDMA enabled, or correct the port at the client; \"hawser list state listening\" shows the listeners.",
	},
	[HAWSER_REASON_FALSE_SOURCE] = {
		"A request from {peer:host} was refused, because its header names {other:host} as the sender.",
		"find out why that host names another address. If it makes its RoCE v1 GIDs from MAC addresses, run: echo N | sudo tee /sys/module/rdma_cm/parameters/check_source",
	},
	[HAWSER_REASON_PORT_DOWN] = {
		"<Port {device_port} of {device}|The RDMA port> is down<, as is its link {interface}>.< Ids that use it: {value}.>",
		"see \"rdma link\"< and \"ip link show dev {interface:sh}\">; check the cable and the switch's port.",
	},
	[HAWSER_REASON_ADDRESS_REMOVED] = {
		"{local:host} was taken from <{device}|its RDMA device>< on {interface}> while it was in use.< Ids that used it: {value}.>",
		"put the address back, on any interface with an RDMA device. Listeners follow it by themselves; connections on RoCE must be made again.",
	},
	[HAWSER_REASON_LISTENER_MOVED] = {
		"{local:host} is now served by {device}< on {interface}>, and its listeners have followed it.",
		"nothing, if the address was meant to move.",
	},
	[HAWSER_REASON_MTU_MISMATCH] = {
		"{peer:host} asked for a path MTU of {value}, but <{interface}|the interface> or the route back carries <only {limit}|no RoCE packet that is full>. The request was not refused, but longer messages may hang.",
		"give both hosts the same MTU.< Or, on {peer:host}, run \"hawser rule add out to {local:host} set mtu {limit}\" and reconnect.>",
	},
	[HAWSER_REASON_QP_ERROR] = {
		"The connection< with {peer}> ended with <QP {value}|its QP> already in the error state.",
		"look for a failed work request in the owner's log. If retries ran out, look for packet loss, and compare the MTUs along the way with the one in \"hawser list\". If both sides disconnected at once, the owner may have failed the QP itself.",
	},
	[HAWSER_REASON_PEER_UNREACHABLE] = {
		"{peer:host} stopped answering keepalive probes, so the connection was ended.",
		"see whether the host and the way to it are up: \"hawser ping {peer:host}\". If it was only slow, raise net.rdma_cm.keepalive_probes.",
	},
	[HAWSER_REASON_PEER_RESTARTED] = {
		"{peer:host} answers, but no longer knows the connection: it has restarted, or its disconnect was lost.",
		"reconnect; look at its uptime and its log, and for a second host with that address.",
	},
	[HAWSER_REASON_CREDENTIALS_CHANGED] = {
		"The event channel was opened by another process, or before this one changed its credentials, and takes no commands from it.",
		"have the program create its event channel after fork() or setuid(), or run it in the foreground as its final user.",
	},
	[HAWSER_REASON_ADDRESS_TENTATIVE] = {
		"<{other:host}|The address> on {interface} is tentative: IPv6 is still looking for a duplicate.",
		"wait until \"ip -6 address show dev {interface:sh} tentative\" prints nothing, or add the address with \"nodad\".",
	},
	[HAWSER_REASON_ADDRESS_MAPPED] = {
		"An IPv4 address was written in IPv6's mapped form, which RDMA cannot use.",
		"leave out the \"::ffff:\".",
	},
	[HAWSER_REASON_NO_SOURCE] = {
		"There is no source address from which {peer:host} can be reached< by {interface}>.",
		"give <{interface}|the route's interface> an address of that family that is not link-local, and do not bind to a loopback address.",
	},
	[HAWSER_REASON_INTERFACE_ENSLAVED] = {
		"{interface} is a port of {other_interface}, which takes all the packets that arrive on it.",
		"move its addresses and routes to {other_interface}.",
	},
	[HAWSER_REASON_DEVICE_UNFIT] = {
		"<{device}|The device> cannot carry the traffic of <{interface}|the interface>.",
		"use an address of \"hawser addresses\".",
	},
	[HAWSER_REASON_GID_INDEX_TOO_HIGH] = {
		"The GID of {local:host} has the index {value}< on {device}>, but a QP can use none above {limit}.",
		"use an address of \"hawser addresses\"; or delete one of those, and then delete this one and add it again.",
	},
	[HAWSER_REASON_PEER_ON_THIS_HOST] = {
		"{peer:host} is this host's own, on {other_interface}, so the request does not leave <{device}|the source's device>, which lacks that address.",
		"bind to no address, or to one of {other_interface}.",
	},
	[HAWSER_REASON_NEIGHBOUR_TABLE_FULL] = {
		"The neighbour table has reached gc_thresh3<, which is {limit}>, so the next hop cannot be asked for its link address.",
		"in the initial network namespace, run \"sysctl -w net.{detail}.neigh.default.gc_thresh3={value}\".",
	},
	[HAWSER_REASON_CANNOT_SOLICIT] = {
		"{interface} cannot ask for the link address of the next hop.",
		"see \"ip address show dev {interface:sh}\".",
	},
	[HAWSER_REASON_FIREWALL_DROPS] = {
		"A firewall rule of this host stops what is sent to {peer:host}<, {detail} port {value}>.",
		"allow that in the output chain; see \"nft list ruleset\" or \"iptables-save\". Then ask \"hawser route\" again: an rxe device may have to be added anew.",
	},
	[HAWSER_REASON_HOST_UNREACHABLE] = {
		"This host has a route to {peer:host}, but TCP was told that it is unreachable.",
		"check that the peer and the next hop are up; else a router has no route to it, or a firewall rejects <port {peer_port}|the port>.",
	},
};

/*
 * What is said instead when a record's detail or error is @when; a NULL text stays as
 * above. Without a reason, the message is a note on a route that is approved.
 */
static const struct variant {
	enum hawser_reason reason;
	const char *when;
	const char *message;
	const char *advice;
} variants[] = {
	{
		HAWSER_REASON_BAD_COMMAND, "ENOENT",
		"Command< {value}> to /dev/infiniband/rdma_cm names an id, a multicast group or a file that does not exist.",
		"look for a use of an id after it was destroyed, or after its request was withdrawn.",
	},
	{
		HAWSER_REASON_ADDRESS_NOT_LOCAL, "ipv4",
		NULL,
		"bind to one of \"hawser addresses\". To let a server start before its address is there, run \"sysctl -w net.ipv4.ip_nonlocal_bind=1\".",
	},
	{
		HAWSER_REASON_ADDRESS_NOT_LOCAL, "ipv6",
		NULL,
		"bind to one of \"hawser addresses\". To let a server start before its address is there, run \"sysctl -w net.ipv6.ip_nonlocal_bind=1\".",
	},
	{
		HAWSER_REASON_ADDRESS_TENTATIVE, "duplicate",
		"<{other:host}|The address> on {interface} cannot be used, because IPv6 found that another host has it.",
		"give one of the two hosts another address; then delete this one, and add it again.",
	},
	{
		HAWSER_REASON_NO_ROUTE, "EINVAL",
		"The routing table refuses {peer:host}: a blackhole route or rule covers it, or the source address cannot be used for it.",
		"look for \"blackhole\" in \"ip rule\" and \"ip route show table all\"; for IPv6 give both \"-6\".",
	},
	{
		HAWSER_REASON_NO_ROUTE, "EACCES",
		"A route or a rule of the routing table prohibits {peer:host}.",
		"look for \"prohibit\" in \"ip rule\" and \"ip route show table all\"; for IPv6 give both \"-6\".",
	},
	{
		HAWSER_REASON_WRONG_INTERFACE, "rp_filter",
		"The routing table prefers {other_interface} for {peer:host}, so rp_filter drops its answers on {interface}.",
		"run \"sysctl -w net/ipv4/conf/{interface:sh}/rp_filter=2\", or add a rule that routes by source address.",
	},
	{
		HAWSER_REASON_NEIGHBOUR_SILENT, "ENODEV",
		"The route's interface was deleted during the wait for the next hop.",
		"connect again.",
	},
	{
		HAWSER_REASON_NO_RDMA_DEVICE, "ethernet",
		NULL,
		"use an address of \"hawser addresses\", or add a software device of the peer's kind. For RoCE, run \"rdma link add rxe_{other_interface:sh} type rxe netdev {other_interface:sh}\"; for iWARP, run \"rdma link add siw_{interface:sh} type siw netdev {interface:sh}\".",
	},
	{
		HAWSER_REASON_NO_RDMA_DEVICE, "siw-only",
		NULL,
		"use an address of \"hawser addresses\". rxe cannot work on this interface, but siw can if the peer has iWARP: run \"rdma link add siw_{interface:sh} type siw netdev {interface:sh}\".",
	},
	{
		HAWSER_REASON_NO_RDMA_DEVICE, "loopback",
		NULL,
		"move the address to an interface of \"hawser addresses\". siw cannot work on lo, and rxe would reach no other host.",
	},
	{
		HAWSER_REASON_NO_RDMA_DEVICE, "container",
		NULL,
		"connect from the initial network namespace, as rxe cannot work here. Or, if the peer has iWARP and \"rdma system\" says \"netns shared\", then as the host's root and in this namespace run \"rdma link add siw_{interface:sh} type siw netdev {interface:sh}\".",
	},
	{
		HAWSER_REASON_NO_RDMA_DEVICE, "no-software",
		NULL,
		"use an address of \"hawser addresses\". Neither rxe nor siw can work on this interface; both do on an Ethernet tunnel such as VXLAN or GRETAP, outside a VRF.",
	},
	{
		HAWSER_REASON_NOBODY_LISTENS, "ECONNREFUSED",
		"TCP's connection to {peer} was refused: nobody listens for iWARP there, or a firewall rejects it.",
		"run \"hawser list state listening\" on the server; check the port, and that the service has RDMA enabled. On siw, a wildcard listens only on interfaces that have a device of their own.",
	},
	{
		HAWSER_REASON_PEER_SILENT, "static-neighbour",
		"{peer} never answered<: {value} tries in {elapsed_ms}| in {elapsed_ms}>. The link address of the next hop is a static entry, which nothing checks."
		PREFERS,
		"compare \"ip neighbour show <{other:host}|{peer:host}>\" with the true one. To have it looked up, run \"ip neighbour delete <{other:host}|{peer:host}> dev {interface:sh}\". If it was right, check the peer's device, and firewalls.",
	},
	{
		HAWSER_REASON_PEER_SILENT, "input-filter",
		"{peer} never answered<: {value} tries in {elapsed_ms}| in {elapsed_ms}>, or netfilter on this host dropped the answers."
		PREFERS,
		"see in \"nft list ruleset\" that UDP port 4791 is let in, here and on the peer: answers do not count as established. Else run \"hawser why\" and \"hawser route {local:host}\" on the peer.",
	},
	{
		HAWSER_REASON_PORT_NOT_SENDING, "rxe",
		"{device} can no longer send management packets: rxe fails QP 1 for good when its interface is set down, or when this host refuses one of its packets.",
		"stop the programs that use {device}, and run \"rdma link delete {device:sh} && rdma link add {device:sh} type rxe netdev {other_interface:sh}\".",
	},
	{
		HAWSER_REASON_PORT_DOWN, "off",
		"The port is down: {other_interface} is switched off.< Ids that use it: {value}.>",
		"run \"ip link set dev {other_interface:sh} up\". Then ask \"hawser route\" again: routes, IPv6 addresses and an rxe device may have to be added anew.",
	},
	{
		HAWSER_REASON_PORT_DOWN, "no-carrier",
		"The port is down: {other_interface} has no carrier.< Ids that use it: {value}.>",
		"check the cable, and that the other end is up; see \"ip link show dev {other_interface:sh}\".",
	},
	{
		HAWSER_REASON_PORT_DOWN, "inactive",
		"The port is down: <port {device_port} of {device}|it> is not active.< Ids that use it: {value}.>",
		"see \"rdma link\". If the state is INIT, start a subnet manager; if it is DOWN, check the cable.",
	},
	{
		HAWSER_REASON_PORT_DOWN, "flap",
		"Port {device_port} of {device} went down, and was up again a moment later.",
		"if nobody reset the link, check the cable and the switch's port. \"hawser list device {device:sh}\" shows whether a QP has failed.",
	},
	{
		HAWSER_REASON_ADDRESS_REMOVED, "gid",
		"{device} lost the GID of {local:host} while it was in use, though this host has the address now.< Ids that used it: {value}.>",
		"make the connections again; listeners follow by themselves. A GID goes when its address is moved or added anew, its interface gets another link address, or its bond fails over.",
	},
	{
		HAWSER_REASON_DEVICE_UNFIT, "below",
		"{device} is below {other_interface}, but rxe receives only on its own interface and that one's VLANs.",
		"stop the programs that use {device}, and run \"rdma link delete {device:sh} && rdma link add {device:sh} type rxe netdev {other_interface:sh}\". If the lower interface needs a device too, add that afterwards.",
	},
	{
		HAWSER_REASON_DEVICE_UNFIT, "shadows",
		"{device} is below {other_interface}, where it cannot receive, but is chosen before that interface's own rxe device.",
		"stop the programs that use {device}, and run \"rdma link delete {device:sh}\". If the lower interface needs a device too, add that afterwards.",
	},
	{
		HAWSER_REASON_DEVICE_UNFIT, "namespace",
		"{device} is an rxe device, which on this kernel sends and receives only in the initial network namespace.",
		"connect from that namespace. Or, if the peer has iWARP, stop the programs that use {device}, and as the host's root in this namespace run \"rdma link delete {device:sh} && rdma link add siw_{interface:sh} type siw netdev {interface:sh}\".",
	},
	{
		HAWSER_REASON_DEVICE_UNFIT, "not-ethernet",
		"{device} is an rxe device, which reaches other hosts only by an Ethernet interface; {interface} is none.",
		"stop the programs that use {device}, and run \"rdma link delete {device:sh}\". Then ask \"hawser route\" what to add.",
	},
	{
		HAWSER_REASON_DEVICE_UNFIT, "vrf",
		"{interface} is in a VRF, but the sockets of the software device {device} are not.",
		"use an interface outside the VRF, or an RDMA adapter.",
	},
	{
		HAWSER_REASON_PEER_ON_THIS_HOST, "accept_local",
		"{peer:host} is this host's own, on {other_interface}, and IPv4 drops a packet that comes over the wire from the host itself.",
		"bind to no address. Or, if {interface} and {other_interface} are on one segment, run \"sysctl -w net/ipv4/conf/{interface:sh}/accept_local=1 net/ipv4/conf/{other_interface:sh}/accept_local=1\".",
	},
	{
		HAWSER_REASON_CANNOT_SOLICIT, "arp-off",
		"ARP and neighbour discovery are switched off on {interface}, and the next hop has no static entry.",
		"run \"ip link set dev {interface:sh} arp on\", or add the entry with \"ip neighbour\".",
	},
	{
		HAWSER_REASON_CANNOT_SOLICIT, "no-link-local",
		"{interface} has no usable link-local address, from which to solicit the next hop.",
		"to have one made, run \"sysctl -w net/ipv6/conf/{interface:sh}/addr_gen_mode=1 net/ipv6/conf/{interface:sh}/addr_gen_mode=0\".",
	},
	{
		HAWSER_REASON_FIREWALL_DROPS, "routing-rule",
		"A routing rule of this host turns away the protocol or the port by which {device} reaches {peer:host}.",
		"look for \"ipproto\" and \"dport\" in \"ip rule\" and \"ip -6 rule\".",
	},
	{
		HAWSER_REASON_NONE, "static-neighbour",
		"The link address of the next hop is a static entry, which nothing checks."
		PREFERS,
		NULL,
	},
	{
		HAWSER_REASON_NONE, "other-route",
		"The routing table prefers {other_interface} to the source's interface, {interface}. On RoCE the answers must still arrive on {interface}, which on one subnet takes arp_ignore=1.",
		NULL,
	},
	{
		HAWSER_REASON_NONE, "output-filter",
		"Netfilter is active here. Give the destination a port, to have the output chain asked."
		PREFERS,
		NULL,
	},
	{
		HAWSER_REASON_NONE, "input-filter",
		"Netfilter is active here. It must let UDP port 4791 in, which cannot be checked without a packet."
		PREFERS,
		NULL,
	},
};

static void explain_part(json_object *failure, const char *key, const char *template)
{
	char *text;
	size_t len;
	FILE *out = allocated(open_memstream(&text, &len));

	template_print(out, template, failure);
	if (fclose(out))
		allocated(NULL);
	record_set(failure, key, json_object_new_string(text));
	free(text);
}

static bool text_is(const json_object *record, const char *key, const char *text)
{
	return !strcmp(record_text(record, key) ?: "", text);
}

static const struct variant *variant_of(const json_object *record, enum hawser_reason reason)
{
	static const struct variant none;

	for (const struct variant *each = variants; each < variants + ARRAY_SIZE(variants); each++)
		if (each->reason == reason &&
		    (text_is(record, "detail", each->when) || text_is(record, "error", each->when)))
			return each;
	return &none;
}

/*
 * Adds "message" and "advice" to a record that has a reason which this program knows,
 * and "note" to a route that is approved with a doubt.
 */
void explain(json_object *failure)
{
	const struct variant *variant = variant_of(failure, HAWSER_REASON_NONE);

	if (!record_get(failure, "reason") && variant->message)
		explain_part(failure, "note", variant->message);

	for (int reason = 0; reason < HAWSER_NR_REASONS; reason++) {
		if (!text_is(failure, "reason", reason_names[reason]) ||
		    !explanations[reason].message)
			continue;
		variant = variant_of(failure, reason);
		explain_part(failure, "message", variant->message ?: explanations[reason].message);
		explain_part(failure, "advice", variant->advice ?: explanations[reason].advice);
	}
}
