// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keeping the host's TCP stack off a port that an offload device uses, by
 * binding a socket to it that never listens or connects.
 *
 * Our sockets share ports with one another through SO_REUSEPORT, which admits
 * only sockets of one owner. Theirs is a user id that no process can have.
 */

#include <linux/cred.h>
#include <linux/sched/task.h>
#include <net/inet_hashtables.h>
#include <net/sock.h>

#include "port.h"

struct iwcm_reservation {
	refcount_t refs;
	struct socket *sock;
	struct iwcm_reservation *next;	/* on the device's other interfaces */
};

/* The right to the port was checked at bind, and may since have been dropped. */
static const struct cred *iwcm_reserve_cred;

/*
 * The port's hints would let the next bind skip its conflict check, on the
 * strength of options that we set only to get in ourselves.
 */
static void iwcm_reserve_seal(struct sock *sk)
{
	struct inet_hashinfo *tcp = sock_net(sk)->ipv4.tcp_death_row.hashinfo;
	struct inet_bind_bucket *bucket = inet_csk(sk)->icsk_bind_hash;
	u32 slot = inet_bhashfn(sock_net(sk), bucket->port, tcp->bhash_size);

	spin_lock_bh(&tcp->bhash[slot].lock);
	sk->sk_reuse = SK_NO_REUSE;
	bucket->fastreuse = 0;
	bucket->fastreuseport = 0;
	spin_unlock_bh(&tcp->bhash[slot].lock);
}

static int iwcm_reserve_bind(struct socket *sock, struct iw_cm_id *id,
			     int ifindex, bool listen)
{
	struct sock *sk = sock->sk;
	const struct cred *saved;
	int err;

	SOCK_INODE(sock)->i_uid = INVALID_UID;
	sk->sk_uid = INVALID_UID;
	sk->sk_bound_dev_if = ifindex;
	sk->sk_ipv6only = sk->sk_family == AF_INET6 && id->afonly;
	sock_set_reuseport(sk);
	/* Like a TCP server, look past the last server's closing connections. */
	if (listen)
		sock_set_reuseaddr(sk);

	saved = override_creds(iwcm_reserve_cred);
	err = kernel_bind(sock, (struct sockaddr_unsized *)&id->m_local_addr,
			  sizeof(id->m_local_addr));
	revert_creds(saved);
	if (err)
		return err;

	iwcm_reserve_seal(sk);
	saddr_set_port(saddr_of(&id->m_local_addr), inet_sk(sk)->inet_num);
	return 0;
}

/* Reserve the id's local wire address on one more interface; port 0 picks one. */
int iwcm_reserve(struct iwcm_ep *ep, int ifindex, bool listen)
{
	struct iwcm_reservation *reservation;
	int err;

	reservation = kmalloc(sizeof(*reservation), GFP_KERNEL_ACCOUNT);
	if (!reservation)
		return -ENOMEM;

	err = sock_create_kern(ep->scope.net, ep->id.m_local_addr.ss_family,
			       SOCK_STREAM, IPPROTO_TCP, &reservation->sock);
	if (err)
		goto free;
	err = iwcm_reserve_bind(reservation->sock, &ep->id, ifindex, listen);
	if (err)
		goto close;

	/* A kernel socket holds no namespace, and requests outlive the listener. */
	get_net(ep->scope.net);
	refcount_set(&reservation->refs, 1);
	reservation->next = ep->reservation;
	ep->reservation = reservation;
	return 0;

close:
	sock_release(reservation->sock);
free:
	kfree(reservation);
	return err;
}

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
