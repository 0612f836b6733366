// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reservations. An offload device takes the packets for its ports before the
 * host's TCP sees them, so a TCP socket on the same port would silently lose its
 * connections. A reservation is a kernel socket that is bound to the port and
 * never listens or connects, which makes such a clash an error on either side.
 *
 * Reservations share a port with one another through SO_REUSEPORT. That admits
 * only sockets of one user, and theirs is a user id that no process can have.
 */

#include <linux/bitmap.h>
#include <linux/cred.h>
#include <linux/moduleparam.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <net/inet_sock.h>
#include <net/sock.h>

#include <hawser/memcg.h>

#include "port.h"

#define IWCM_PORTS	(U16_MAX + 1)

/**
 * struct iwcm_reservation - a port, held on one interface
 * @refs: the id that made it, and a listener's children; or the previous in the chain
 * @sock: the bound socket
 * @next: a wildcard's reservation on another interface of the device, or NULL
 */
struct iwcm_reservation {
	refcount_t refs;
	struct socket *sock;
	struct iwcm_reservation *next;
};

/*
 * Binds use the kernel's credentials. rdma_cm.ko checked the right to a privileged
 * port when the id was bound, and the program may since have dropped that right.
 */
static const struct cred *iwcm_reserve_cred;

static DECLARE_BITMAP(iwcm_unreserved_ports, IWCM_PORTS);

static int iwcm_unreserved_set(const char *text, const struct kernel_param *kp)
{
	unsigned long *ports = bitmap_zalloc(IWCM_PORTS, GFP_KERNEL);
	int err;

	if (!ports)
		return -ENOMEM;

	/* Readers take no lock, so a port that stays in the list must never leave it. */
	err = bitmap_parselist(text, ports, IWCM_PORTS);
	for (unsigned int port = 1; !err && port < IWCM_PORTS; port++)
		assign_bit(port, iwcm_unreserved_ports, test_bit(port, ports));
	bitmap_free(ports);
	return err;
}

static int iwcm_unreserved_get(char *text, const struct kernel_param *kp)
{
	return scnprintf(text, PAGE_SIZE, "%*pbl\n", IWCM_PORTS, iwcm_unreserved_ports);
}

static const struct kernel_param_ops iwcm_unreserved_ops = {
	.set = iwcm_unreserved_set,
	.get = iwcm_unreserved_get,
};

module_param_cb(unreserved_ports, &iwcm_unreserved_ops, NULL, 0644);
MODULE_PARM_DESC(unreserved_ports,
		 "Ports that offload devices use without regard to TCP, such as 3260,8003-8008");

/* Whether the administrator lets offload devices use @port without a reservation. */
bool iwcm_reserve_is_waived(u16 port)
{
	return test_bit(port, iwcm_unreserved_ports);
}

static struct socket *iwcm_reserve_socket(struct net *net, sa_family_t family, int ifindex)
{
	struct mem_cgroup *memcg;
	struct socket *sock;
	int err;

	/* The caller holds an rdma_cm id's mutex, and so must not wait for a cgroup. */
	memcg = hawser_memcg_suspend();
	err = sock_create_kern(net, family, SOCK_STREAM, IPPROTO_TCP, &sock);
	set_active_memcg(memcg);
	if (err)
		return ERR_PTR(err);

	SOCK_INODE(sock)->i_uid = INVALID_UID;
	sock->sk->sk_uid = INVALID_UID;
	sock->sk->sk_bound_dev_if = ifindex;
	return sock;
}

static int iwcm_reserve_try_bind(struct socket *sock, const union saddr *addr)
{
	const struct cred *saved = override_creds(iwcm_reserve_cred);
	struct mem_cgroup *memcg = hawser_memcg_suspend();
	union saddr copy = *addr;
	int err;

	err = kernel_bind(sock, (struct sockaddr_unsized *)&copy, sizeof(copy));
	set_active_memcg(memcg);
	revert_creds(saved);
	return err;
}

/*
 * While every socket on a port was bound with SO_REUSEADDR, TCP lets the next such
 * socket in without looking for conflicts. One bind without the option ends that.
 * Make it for an address that no other socket has, and close the socket again.
 *
 * If this fails, a TCP server can bind the port but still cannot listen on it.
 */
static void iwcm_reserve_end_fast_reuse(const struct sock *holder)
{
	const union saddr unused = {
		.in.sin_family = AF_INET,
		.in.sin_addr.s_addr = htonl(INADDR_UNSPEC_GROUP),
		.in.sin_port = htons(holder->sk_num),
	};
	struct socket *sock;

	sock = iwcm_reserve_socket(sock_net(holder), AF_INET, holder->sk_bound_dev_if);
	if (IS_ERR(sock))
		return;
	sock_set_reuseport(sock->sk);
	iwcm_reserve_try_bind(sock, &unused);
	sock_release(sock);
}

/* Bind so that other reservations can share the port, and no other socket can. */
static int iwcm_reserve_bind(struct socket *sock, const union saddr *addr, bool listen)
{
	struct sock *sk = sock->sk;
	int err = iwcm_reserve_try_bind(sock, addr);

	sock_set_reuseport(sk);
	if (err != -EADDRINUSE)
		return err;
	if (!listen)
		return iwcm_reserve_try_bind(sock, addr);

	/* Like a TCP server, a listener ignores the last server's closing connections. */
	sock_set_reuseaddr(sk);
	err = iwcm_reserve_try_bind(sock, addr);
	if (err)
		return err;

	lock_sock(sk);
	sk->sk_reuse = SK_NO_REUSE;
	release_sock(sk);
	iwcm_reserve_end_fast_reuse(sk);
	return 0;
}

/*
 * Reserve the id's local wire address on one more interface. If its port is 0, TCP
 * picks one, which is written back. Returns -EADDRINUSE if a TCP socket has the port.
 */
int iwcm_reserve(struct iwcm_id *iwid, int ifindex, bool listen)
{
	union saddr *wire = saddr_of(&iwid->id.m_local_addr);
	struct iwcm_reservation *reservation;
	struct socket *sock;
	int err;

	reservation = hawser_kzalloc(sizeof(*reservation), GFP_KERNEL);
	if (!reservation)
		return -ENOMEM;

	sock = iwcm_reserve_socket(iwid->scope.net, wire->family, ifindex);
	if (IS_ERR(sock)) {
		err = PTR_ERR(sock);
		goto free;
	}
	sock->sk->sk_ipv6only = wire->family == AF_INET6 && iwid->id.afonly;
	err = iwcm_reserve_bind(sock, wire, listen);
	if (err)
		goto close;
	saddr_set_port(wire, sock->sk->sk_num);

	/* A kernel socket does not hold its namespace, and children outlive their listener. */
	get_net(iwid->scope.net);
	refcount_set(&reservation->refs, 1);
	reservation->sock = sock;
	reservation->next = iwid->reservation;
	iwid->reservation = reservation;
	return 0;

close:
	sock_release(sock);
free:
	kfree(reservation);
	return err;
}

/* Returns what iwcm_reserve() would for a connect from @addr, and keeps nothing. */
int iwcm_reserve_probe(struct net *net, const union saddr *addr, int ifindex)
{
	struct socket *sock = iwcm_reserve_socket(net, addr->family, ifindex);
	int err;

	if (IS_ERR(sock))
		return PTR_ERR(sock);
	err = iwcm_reserve_bind(sock, addr, false);
	sock_release(sock);
	return err;
}

/* @reservation may be NULL, here and in iwcm_reserve_put(). */
struct iwcm_reservation *iwcm_reserve_get(struct iwcm_reservation *reservation)
{
	if (reservation)
		refcount_inc(&reservation->refs);
	return reservation;
}

void iwcm_reserve_put(struct iwcm_reservation *reservation)
{
	while (reservation && refcount_dec_and_test(&reservation->refs)) {
		struct iwcm_reservation *next = reservation->next;
		struct net *net = sock_net(reservation->sock->sk);

		sock_release(reservation->sock);
		put_net(net);
		kfree(reservation);
		reservation = next;
	}
}

int __init iwcm_reserve_init(void)
{
	iwcm_reserve_cred = prepare_kernel_cred(&init_task);
	return iwcm_reserve_cred ? 0 : -ENOMEM;
}

void iwcm_reserve_exit(void)
{
	put_cred(iwcm_reserve_cred);
}
