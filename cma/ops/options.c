// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a consumer can set on an id, until when, its default, and what is then in force. */
#include <linux/export.h>
#include <linux/log2.h>
#include <linux/netdevice.h>
#include <linux/nospec.h>

#include <hawser/sysctl.h>

#include "ops.h"

#define CMA_MAX_RESPONSE_TIMEOUT_MS	65536
#define CMA_MAX_RETRIES			15

/* The widths of the fields on the wire. A packet lifetime of n gives a QP timer of n + 1. */
#define MAX_QP_TIMER		31
#define MAX_SERVICE_LEVEL	15

/* net.rdma_cm: the defaults of each namespace. */
enum { KNOB_RESPONSE_TIMEOUT, KNOB_RETRIES };

static const struct net_knob knobs[] = {
	[KNOB_RESPONSE_TIMEOUT] = { "response_timeout_ms", 4096, 1, CMA_MAX_RESPONSE_TIMEOUT_MS },
	[KNOB_RETRIES] = { "retries", CMA_MAX_RETRIES, 0, CMA_MAX_RETRIES },
};

static_assert(ARRAY_SIZE(knobs) <= NET_KNOBS_MAX);

static unsigned int net_id;

static unsigned int sysctl_response_timeout_ms(const struct net *net)
{
	return net_knob_read(net, net_id, KNOB_RESPONSE_TIMEOUT);
}

static unsigned int sysctl_retries(const struct net *net)
{
	return net_knob_read(net, net_id, KNOB_RETRIES);
}

static int __net_init sysctl_net_init(struct net *net)
{
	return net_knobs_register(net, net_id, "net/rdma_cm", knobs, ARRAY_SIZE(knobs));
}

static void __net_exit sysctl_net_exit(struct net *net)
{
	net_knobs_unregister(net, net_id);
}

static struct pernet_operations sysctl_ops = {
	.init = sysctl_net_init,
	.exit = sysctl_net_exit,
	.id = &net_id,
	.size = sizeof(struct net_knobs),
};

int cma_sysctl_init(void)
{
	return register_pernet_subsys(&sysctl_ops);
}

void cma_sysctl_exit(void)
{
	unregister_pernet_subsys(&sysctl_ops);
}

#define IN(state)	BIT(CMA_##state)
#define UNTIL_LISTEN	(IN(IDLE) | IN(BOUND))
#define UNTIL_ROUTE	(UNTIL_LISTEN | IN(ADDR_QUERY) | IN(ADDR_KNOWN))
#define UNTIL_CONNECT	(UNTIL_ROUTE | IN(ROUTE_QUERY) | IN(ROUTE_KNOWN))
#define UNTIL_ANSWER	(UNTIL_CONNECT | IN(LISTENING) | IN(REQUESTED))

/*
 * A row for each option that can be set: the states of the id in which it can be,
 * its range, and whether a new value must be applied to the id's path.
 */
static const struct option_spec {
	u32 states;
	u32 min, max;
	bool of_path;
} specs[] = {
	[HAWSER_OPT_TOS] = { UNTIL_ROUTE | IN(LISTENING), 0, U8_MAX },
	[HAWSER_OPT_REUSEADDR] = { ~IN(LISTENING) & U32_MAX, 0, 1 },
	[HAWSER_OPT_AFONLY] = { UNTIL_LISTEN, 0, 1 },
	[HAWSER_OPT_ACK_TIMEOUT] = { UNTIL_CONNECT | IN(REQUESTED), 0, MAX_QP_TIMER },
	[HAWSER_OPT_MIN_RNR_TIMER] = { UNTIL_CONNECT | IN(REQUESTED), 0, MAX_QP_TIMER },
	[HAWSER_OPT_SOURCE_PORT] = { IN(IDLE), 0, U16_MAX },
	[HAWSER_OPT_WIRE_PORT] = { UNTIL_CONNECT, IB_ROCE_UDP_ENCAP_VALID_PORT_MIN, U16_MAX, true },
	[HAWSER_OPT_SERVICE_LEVEL] = { UNTIL_CONNECT, 0, MAX_SERVICE_LEVEL, true },
	[HAWSER_OPT_PACKET_LIFETIME] = { UNTIL_CONNECT, 0, MAX_QP_TIMER - 1, true },
	[HAWSER_OPT_RESPONSE_TIMEOUT_MS] = { UNTIL_CONNECT, 1, CMA_MAX_RESPONSE_TIMEOUT_MS },
	[HAWSER_OPT_RETRIES] = { UNTIL_CONNECT, 0, CMA_MAX_RETRIES },
	[HAWSER_OPT_BACKLOG] = { UNTIL_LISTEN | IN(LISTENING), 0, U32_MAX },
	[HAWSER_OPT_REUSEPORT] = { IN(IDLE), 0, 1 },
	[HAWSER_OPT_INTERFACE] = { IN(IDLE), 0, INT_MAX },
	[HAWSER_OPT_KEEPALIVE_MS] = { UNTIL_ANSWER, 0, HAWSER_KEEPALIVE_MAX_MS },
	[HAWSER_OPT_KEEPALIVE_PROBES] = { UNTIL_ANSWER, 1, HAWSER_KEEPALIVE_MAX_PROBES },
};

static_assert(ARRAY_SIZE(specs) <= BITS_PER_BYTE * sizeof_field(struct cma_options, given));

/* The option behind each setting of a rule. A setting that has none is applied where it is used. */
static const enum hawser_option setting_options[HAWSER_NR_SETTINGS] = {
	[HAWSER_SETTING_TOS] = HAWSER_OPT_TOS,
	[HAWSER_SETTING_SERVICE_LEVEL] = HAWSER_OPT_SERVICE_LEVEL,
	[HAWSER_SETTING_WIRE_PORTS] = HAWSER_OPT_WIRE_PORT,
	[HAWSER_SETTING_RESPONSE_TIMEOUT_MS] = HAWSER_OPT_RESPONSE_TIMEOUT_MS,
	[HAWSER_SETTING_RETRIES] = HAWSER_OPT_RETRIES,
	[HAWSER_SETTING_PACKET_LIFETIME] = HAWSER_OPT_PACKET_LIFETIME,
	[HAWSER_SETTING_ACK_TIMEOUT] = HAWSER_OPT_ACK_TIMEOUT,
	[HAWSER_SETTING_RNR_TIMER_US] = HAWSER_OPT_MIN_RNR_TIMER,
	[HAWSER_SETTING_BACKLOG] = HAWSER_OPT_BACKLOG,
	[HAWSER_SETTING_KEEPALIVE_MS] = HAWSER_OPT_KEEPALIVE_MS,
	[HAWSER_SETTING_KEEPALIVE_PROBES] = HAWSER_OPT_KEEPALIVE_PROBES,
};

/* Returns HAWSER_SETTING_UNSPEC if no rule can set the option. */
static enum hawser_setting option_setting(enum hawser_option option)
{
	enum hawser_setting setting = HAWSER_NR_SETTINGS - 1;

	while (setting && setting_options[setting] != option)
		setting--;
	return setting;
}

static bool option_suits_qp(const struct cma_id *id, enum hawser_option option)
{
	enum ib_qp_type type = id->ep.id.qp_type;

	if (option == HAWSER_OPT_ACK_TIMEOUT)
		return type == IB_QPT_RC || type == IB_QPT_XRC_INI;
	if (option == HAWSER_OPT_MIN_RNR_TIMER)
		return type == IB_QPT_RC || type == IB_QPT_XRC_TGT;
	if (option == HAWSER_OPT_KEEPALIVE_MS || option == HAWSER_OPT_KEEPALIVE_PROBES)
		return cma_qp_type_has_keepalive(type);
	return true;
}

static bool option_value_ok(const struct cma_id *id, enum hawser_option option, u32 value)
{
	return value >= specs[option].min && value <= specs[option].max &&
	       option_suits_qp(id, option);
}

static bool option_in_time(const struct cma_id *id, enum hawser_option option, u32 value)
{
	/* reuseaddr cannot be cleared once bound: other ids may be sharing the port by then. */
	if (option == HAWSER_OPT_REUSEADDR && !value)
		return id->state == CMA_IDLE;
	return specs[option].states & BIT(id->state);
}

static void option_store(struct cma_id *id, enum hawser_option option, u32 value)
{
	struct cma_options *options = &id->ep.options;

	lockdep_assert_held(&id->state_mutex);

	/* Requests read some of their listener's options without the lock, hence WRITE_ONCE(). */
	switch (option) {
	case HAWSER_OPT_TOS:
		WRITE_ONCE(options->tos, value);
		break;
	case HAWSER_OPT_REUSEADDR:
		options->reuseaddr = value;
		cma_port_refresh(id);
		break;
	case HAWSER_OPT_AFONLY:
		options->afonly = value;
		cma_port_refresh(id);
		break;
	case HAWSER_OPT_ACK_TIMEOUT:
		options->ack_timeout = value;
		break;
	case HAWSER_OPT_MIN_RNR_TIMER:
		options->min_rnr_timer = value;
		break;
	case HAWSER_OPT_SOURCE_PORT:
		options->source_port = value;
		break;
	case HAWSER_OPT_WIRE_PORT:
		options->wire_port = value;
		break;
	case HAWSER_OPT_SERVICE_LEVEL:
		options->service_level = value;
		break;
	case HAWSER_OPT_PACKET_LIFETIME:
		options->packet_lifetime = value;
		break;
	case HAWSER_OPT_RESPONSE_TIMEOUT_MS:
		options->response_order = order_base_2(value);
		break;
	case HAWSER_OPT_RETRIES:
		options->retries = value;
		break;
	case HAWSER_OPT_BACKLOG:
		options->backlog = value;
		if (id->state == CMA_LISTENING)
			cma_backlog_set(id->member, value, true);
		break;
	case HAWSER_OPT_REUSEPORT:
		options->reuseport = value;
		break;
	case HAWSER_OPT_INTERFACE:
		options->ifindex = value;
		break;
	case HAWSER_OPT_KEEPALIVE_MS:
		WRITE_ONCE(options->keepalive_ms,
			   value ? max_t(u32, value, HAWSER_KEEPALIVE_MIN_MS) : 0);
		break;
	case HAWSER_OPT_KEEPALIVE_PROBES:
		WRITE_ONCE(options->keepalive_probes, value);
		break;
	default:
		return;
	}
	WRITE_ONCE(options->given, options->given | BIT(option));
}

/* Stores the consumer's own choice, which replaces a rule's unless that is forced. */
static void option_store_own(struct cma_id *id, enum hawser_option option, u32 value)
{
	enum hawser_setting setting = option_setting(option);

	if (cma_is_ruled(id, setting)) {
		if (id->ruling->outcome.forced & BIT(setting))
			return;
		WRITE_ONCE(id->ruling->outcome.rules[setting], 0);
	}
	option_store(id, option, value);
}

/**
 * cma_options_fix_timeouts() - give an id its namespace's timeouts, unless it has its own
 * @id: locked, and about to connect. A later change of the sysctls does not touch it
 */
void cma_options_fix_timeouts(struct cma_id *id)
{
	struct net *net = cma_id_net(id);

	if (!cma_given(&id->ep.options, RESPONSE_TIMEOUT_MS))
		option_store(id, HAWSER_OPT_RESPONSE_TIMEOUT_MS,
			     sysctl_response_timeout_ms(net));
	if (!cma_given(&id->ep.options, RETRIES))
		option_store(id, HAWSER_OPT_RETRIES, sysctl_retries(net));
}

/**
 * cma_options_inherit() - give a request's id the options that come from its listener and peer
 * @id: locked
 * @listener: the listening id; need not be locked
 * @request: the request
 */
void cma_options_inherit(struct cma_id *id, const struct cma_id *listener,
			 const struct cma_request *request)
{
	const struct cma_options *from = &listener->ep.options;
	u8 probes = READ_ONCE(from->keepalive_probes);

	/* A TOS that a rule gave the listener must not pass for the consumer's own choice. */
	if (cma_given(from, TOS) && !cma_is_ruled(listener, HAWSER_SETTING_TOS))
		option_store(id, HAWSER_OPT_TOS, READ_ONCE(from->tos));
	if (from->ifindex)
		option_store(id, HAWSER_OPT_INTERFACE, from->ifindex);
	if (cma_given(from, KEEPALIVE_MS))
		option_store(id, HAWSER_OPT_KEEPALIVE_MS, READ_ONCE(from->keepalive_ms));
	if (probes)
		option_store(id, HAWSER_OPT_KEEPALIVE_PROBES, probes);
	if (request->has_timeout)
		option_store(id, HAWSER_OPT_RESPONSE_TIMEOUT_MS, BIT(request->response_order));
}

/* Reads what was set, or the default, when the transport has no value of its own to give. */
static int option_read_stored(struct cma_id *id, enum hawser_option option, u32 *value)
{
	const struct cma_options *options = &id->ep.options;
	bool given = options->given & BIT(option);

	switch (option) {
	case HAWSER_OPT_TOS:
		*value = options->tos;
		return 0;
	case HAWSER_OPT_MIN_RNR_TIMER:
		*value = options->min_rnr_timer;
		return 0;
	case HAWSER_OPT_RESPONSE_TIMEOUT_MS:
		*value = given ? BIT(options->response_order) :
			 roundup_pow_of_two(sysctl_response_timeout_ms(cma_id_net(id)));
		return given || !id->passive ? 0 : -ENODATA;
	case HAWSER_OPT_RETRIES:
		*value = given ? options->retries : sysctl_retries(cma_id_net(id));
		return id->passive ? -ENODATA : 0;
	case HAWSER_OPT_ACK_TIMEOUT:
		*value = options->ack_timeout;
		break;
	case HAWSER_OPT_WIRE_PORT:
		*value = options->wire_port;
		break;
	case HAWSER_OPT_SERVICE_LEVEL:
		*value = options->service_level;
		break;
	case HAWSER_OPT_PACKET_LIFETIME:
		*value = options->packet_lifetime;
		break;
	case HAWSER_OPT_KEEPALIVE_MS:
		*value = options->keepalive_ms;
		break;
	case HAWSER_OPT_KEEPALIVE_PROBES:
		*value = options->keepalive_probes;
		break;
	default:
		break;
	}
	return given ? 0 : -ENODATA;
}

static int option_read_backlog(struct cma_id *id, u32 *value)
{
	if (id->state == CMA_LISTENING)
		*value = cma_backlog_limit(id->member);
	else if (cma_given(&id->ep.options, BACKLOG))
		*value = id->ep.options.backlog;
	else
		return -ENODATA;
	return 0;
}

/**
 * cma_option_read() - read the value in force of an option
 * @id: locked
 * @option: any number
 * @value: the result; it may be written even on failure
 *
 * Return: 0, or one of the errors listed with enum hawser_option.
 */
int cma_option_read(struct cma_id *id, enum hawser_option option, u32 *value)
{
	struct cma_endpoint *ep = &id->ep;
	int err;

	lockdep_assert_held(&id->state_mutex);

	switch (option) {
	case HAWSER_OPT_API:
		*value = HAWSER_API;
		return 0;
	case HAWSER_OPT_REUSEADDR:
		*value = ep->options.reuseaddr;
		return 0;
	case HAWSER_OPT_REUSEPORT:
		*value = ep->options.reuseport;
		return 0;
	case HAWSER_OPT_INTERFACE:
		*value = ep->options.ifindex;
		return 0;
	case HAWSER_OPT_REASON:
		*value = READ_ONCE(id->reason);
		return 0;
	case HAWSER_OPT_AFONLY:
		/* The default depends on the address family, so an unbound id has none. */
		*value = ep->options.afonly;
		return id->port || cma_given(&ep->options, AFONLY) ? 0 : -ENODATA;
	case HAWSER_OPT_SOURCE_PORT:
		*value = saddr_port(cma_src(ep)) ?: ep->options.source_port;
		return *value ? 0 : -ENODATA;
	case HAWSER_OPT_BACKLOG:
		return option_read_backlog(id, value);
	case HAWSER_OPT_PENDING:
		if (id->state != CMA_LISTENING)
			return -ENODATA;
		*value = cma_backlog_used(id->member);
		return 0;
	default:
		break;
	}

	if ((unsigned int)option >= HAWSER_NR_OPTIONS)
		return -ENOPROTOOPT;
	if (!option_suits_qp(id, option))
		return -EINVAL;

	/* A server's path is the request's, but its QP has what a rule gave. */
	if (id->passive && cma_is_ruled(id, option_setting(option)))
		return option_read_stored(id, option, value);

	err = ep->transport ? ep->transport->read_option(ep, option, value) : -ENODATA;
	return err == -ENODATA ? option_read_stored(id, option, value) : err;
}

int hawser_get_option(struct rdma_cm_id *id, enum hawser_option option, u32 *value)
{
	u32 found;
	int err;

	guard(cma_id)(cma_id_of(id));
	err = cma_option_read(cma_id_of(id), option, &found);
	if (!err)
		*value = found;
	return err;
}
EXPORT_SYMBOL_GPL(hawser_get_option);

static bool option_supported(struct cma_id *id, enum hawser_option option)
{
	const struct cma_transport *transport = id->ep.transport;
	u32 unused;

	if (transport && specs[option].of_path && !transport->tune_path)
		return false;
	return cma_option_read(id, option, &unused) != -EOPNOTSUPP;
}

/* The code of the shortest RNR timer that is at least this long. Code 0 is the longest of all. */
static u32 option_rnr_code(u32 microseconds)
{
	static const u32 times_us[] = HAWSER_RNR_TIMES_US;

	for (u32 code = 1; code < ARRAY_SIZE(times_us); code++)
		if (times_us[code] >= microseconds)
			return code;
	return 0;
}

/**
 * cma_option_from_rule() - give an id a setting of a rule
 * @id: locked, and has no path yet unless it is a request's
 * @setting: which
 * @value: within the setting's range
 * @forced: it overrides the consumer's own choice
 *
 * Return: false if the consumer's choice stands, or if the id has no use for the setting.
 */
bool cma_option_from_rule(struct cma_id *id, enum hawser_setting setting, u32 value, bool forced)
{
	enum hawser_option option = setting_options[setting];

	if (setting == HAWSER_SETTING_MTU)
		return id->ep.transport->tune_path;
	if (!option)
		return true;
	if (id->ep.options.given & BIT(option) && !forced && !cma_is_ruled(id, setting))
		return false;
	if (!option_suits_qp(id, option) || !option_supported(id, option))
		return false;

	if (setting == HAWSER_SETTING_WIRE_PORTS)
		value = HAWSER_WIRE_PORT_FIRST(value);
	else if (setting == HAWSER_SETTING_RNR_TIMER_US)
		value = option_rnr_code(value);
	option_store(id, option, value);
	return true;
}

static bool option_yields(struct cma_id *id, const struct policy_outcome *outcome,
			  enum hawser_setting setting)
{
	return outcome->rules[setting] && (outcome->forced & BIT(setting) ||
					   !(id->ep.options.given & BIT(setting_options[setting])));
}

/**
 * cma_options_ruled_patience_ms() - how long all the tries of a request would take by the rules
 * @id: locked
 * @outcome: what the rules would give it
 *
 * Return: ULONG_MAX unless the response timeout would be a rule's.
 */
unsigned long cma_options_ruled_patience_ms(struct cma_id *id, const struct policy_outcome *outcome)
{
	u32 timeout_ms = outcome->values[HAWSER_SETTING_RESPONSE_TIMEOUT_MS];
	u32 retries = outcome->values[HAWSER_SETTING_RETRIES];

	if (!option_yields(id, outcome, HAWSER_SETTING_RESPONSE_TIMEOUT_MS))
		return ULONG_MAX;
	if (!option_yields(id, outcome, HAWSER_SETTING_RETRIES))
		option_read_stored(id, HAWSER_OPT_RETRIES, &retries);
	return roundup_pow_of_two(timeout_ms) * (retries + 1);
}

int hawser_set_option(struct rdma_cm_id *cm_id, enum hawser_option option, u32 value)
{
	struct cma_id *id = cma_id_of(cm_id);
	struct cma_cause cause = {};

	guard(cma_id)(id);
	if ((unsigned int)option >= ARRAY_SIZE(specs))
		return cma_bad_argument(id, -ENOPROTOOPT, __func__);

	option = array_index_nospec(option, ARRAY_SIZE(specs));
	if (!specs[option].states)
		return cma_bad_argument(id, -ENOPROTOOPT, __func__);
	if (!option_value_ok(id, option, value))
		return cma_bad_argument(id, -EINVAL, __func__);
	if (!option_supported(id, option))
		return cma_fail_errno(id, __func__, -EOPNOTSUPP);
	if (!option_in_time(id, option, value))
		return cma_fail(id, CMA_CAUSE(WRONG_STATE, -EALREADY, .call = __func__,
					      .state = cma_state_name(id->state)));
	if (option == HAWSER_OPT_INTERFACE &&
	    cma_check_interface(cma_id_net(id), value, -ENODEV, &cause))
		return cma_fail(id, &cause);

	option_store_own(id, option, value);
	if (specs[option].of_path && id->state == CMA_ROUTE_KNOWN)
		id->ep.transport->tune_path(&id->ep);
	return 0;
}
EXPORT_SYMBOL_GPL(hawser_set_option);

/* For the three setters below, which unlike hawser_set_option() work in any state. */
static int option_set_anytime(struct rdma_cm_id *cm_id, enum hawser_option option, u8 value,
			      const char *call)
{
	struct cma_id *id = cma_id_of(cm_id);

	guard(cma_id)(id);
	if (!option_value_ok(id, option, value))
		return cma_bad_argument(id, -EINVAL, call);

	option_store_own(id, option, value);
	return 0;
}

void rdma_set_service_type(struct rdma_cm_id *id, int tos)
{
	option_set_anytime(id, HAWSER_OPT_TOS, tos, __func__);
}
EXPORT_SYMBOL(rdma_set_service_type);

int rdma_set_ack_timeout(struct rdma_cm_id *id, u8 timeout)
{
	return option_set_anytime(id, HAWSER_OPT_ACK_TIMEOUT, timeout, __func__);
}
EXPORT_SYMBOL(rdma_set_ack_timeout);

int rdma_set_min_rnr_timer(struct rdma_cm_id *id, u8 min_rnr_timer)
{
	return option_set_anytime(id, HAWSER_OPT_MIN_RNR_TIMER, min_rnr_timer, __func__);
}
EXPORT_SYMBOL(rdma_set_min_rnr_timer);

static int option_set_flag(struct rdma_cm_id *cm_id, enum hawser_option option, bool value,
			   const char *call)
{
	struct cma_id *id = cma_id_of(cm_id);

	guard(cma_id)(id);
	if (!option_in_time(id, option, value))
		return cma_wrong_state(id, call);

	option_store(id, option, value);
	return 0;
}

int rdma_set_reuseaddr(struct rdma_cm_id *id, int reuse)
{
	return option_set_flag(id, HAWSER_OPT_REUSEADDR, reuse, __func__);
}
EXPORT_SYMBOL(rdma_set_reuseaddr);

int rdma_set_afonly(struct rdma_cm_id *id, int afonly)
{
	return option_set_flag(id, HAWSER_OPT_AFONLY, afonly, __func__);
}
EXPORT_SYMBOL(rdma_set_afonly);

int rdma_restrict_node_type(struct rdma_cm_id *cm_id, u8 node_type)
{
	struct cma_id *id = cma_id_of(cm_id);
	bool any = node_type == RDMA_NODE_UNSPECIFIED;

	guard(cma_id)(id);
	if (!any && node_type != RDMA_NODE_IB_CA && node_type != RDMA_NODE_RNIC)
		return cma_bad_argument(id, -EINVAL, __func__);
	if (id->state != CMA_IDLE)
		return cma_fail(id, CMA_CAUSE(WRONG_STATE, -EALREADY, .call = __func__,
					      .state = cma_state_name(id->state)));

	id->ep.options.node_type = any ? 0 : node_type;
	return 0;
}
EXPORT_SYMBOL(rdma_restrict_node_type);
