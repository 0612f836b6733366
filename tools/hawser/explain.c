// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What each reason means and what to try, as templates; see template.c. */
#include <stdlib.h>
#include <string.h>

#include "hawser.h"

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
		"Command< {value}> to /dev/infiniband/rdma_cm is unknown or malformed.",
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
		"No interface in this network namespace has the address {local:host}.",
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
		"The routing table has no usable route to {peer:host}.",
		"see \"ip route get {peer:host}\" and \"ip rule\"; add a route, or bring its interface up.",
	},
	[HAWSER_REASON_WRONG_INTERFACE] = {
		"The id is tied to <{interface}|one interface>, but the route to {peer:host} leaves by <{other_interface}|another>.",
		"bind to an address of the route's interface, or add a rule that routes by source address.",
	},
	[HAWSER_REASON_NEIGHBOUR_SILENT] = {
		"The next hop< {other:host}>< on {interface}> did not answer ARP or neighbour discovery< in {elapsed_ms}>.",
		"check that it is up and on this link and VLAN; see \"ip neighbour\".",
	},
	[HAWSER_REASON_GATEWAY_UNRESOLVED] = {
		"{peer:host} is behind an IPoIB gateway, and no daemon gave its GID.",
		"run ibacm, or reach the peer by an address on its own subnet.",
	},
	[HAWSER_REASON_NO_RDMA_DEVICE] = {
		"<The route to {peer:host} leaves by {interface}, which has no RDMA device|{local:host} is on {interface}, which has no RDMA device|No RDMA device fits the address>.",
		"use an interface of \"hawser addresses\"<, or add a software device: \"rdma link add rxe0 type rxe netdev {interface}\">.",
	},
	[HAWSER_REASON_DEVICE_IN_OTHER_NETNS] = {
		"The RDMA device of <{interface}|the interface> belongs to another network namespace.",
		"move it here with \"rdma dev set DEVICE netns NAME\", or use \"rdma system set netns shared\".",
	},
	[HAWSER_REASON_NO_GID] = {
		"<{device}|The RDMA device> has no <RoCE v{value} >GID for {local:host}< on {interface}>.",
		"check that the address is on that interface, that the interface is up, that the GID table has room, and default_roce_mode in configfs.",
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
		"run \"hawser why\" there, as only that side knows the cause.",
	},
	[HAWSER_REASON_PEER_GAVE_UP] = {
		"{peer} withdrew before the connection was established<: {detail}>.",
		"see whether it exited or timed out, and whether this side is slow to accept.",
	},
	[HAWSER_REASON_PEER_SILENT] = {
		"{peer} never answered<: {value} tries in {elapsed_ms}| in {elapsed_ms}>.",
		"check that it has an RDMA device with the same RoCE version, and that no firewall drops UDP port 4791 (RoCE v2) or the TCP port (iWARP).",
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
		"A request came from {peer:host}, but a loopback address takes only peers on this host.",
		"listen on the wildcard or on an address of the device, not on the loopback address.",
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
		"The connection was ended from outside<, by {holder}>.",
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
		"<{device}|The device> did not send a management packet for {peer}.",
		"if others on that port fail too, reset the device; delete an rxe link and add it again.",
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
		"see who holds the others in \"hawser list rule {rule}\", or raise the limit.",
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

/* Adds "message" and "advice" to a record that has a reason which this program knows. */
void explain(json_object *failure)
{
	const char *name = record_text(failure, "reason");

	for (int reason = 0; name && reason < HAWSER_NR_REASONS; reason++) {
		if (strcmp(name, reason_names[reason]) || !explanations[reason].message)
			continue;
		explain_part(failure, "message", explanations[reason].message);
		explain_part(failure, "advice", explanations[reason].advice);
	}
}
