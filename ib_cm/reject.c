// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The names of reject reasons. Each is the name of its enumerator, spelt as words. */
#include <linux/ctype.h>
#include <linux/export.h>
#include <linux/string.h>

#include "ibcm.h"

#define NAME(suffix) \
	[IB_CM_REJ_##suffix] = #suffix

static char names[][32] __ro_after_init = {
	NAME(NO_QP), NAME(NO_EEC), NAME(NO_RESOURCES), NAME(TIMEOUT), NAME(UNSUPPORTED),
	NAME(INVALID_COMM_ID), NAME(INVALID_COMM_INSTANCE), NAME(INVALID_SERVICE_ID),
	NAME(INVALID_TRANSPORT_TYPE), NAME(STALE_CONN), NAME(RDC_NOT_EXIST), NAME(INVALID_GID),
	NAME(INVALID_LID), NAME(INVALID_SL), NAME(INVALID_TRAFFIC_CLASS), NAME(INVALID_HOP_LIMIT),
	NAME(INVALID_PACKET_RATE), NAME(INVALID_ALT_GID), NAME(INVALID_ALT_LID),
	NAME(INVALID_ALT_SL), NAME(INVALID_ALT_TRAFFIC_CLASS), NAME(INVALID_ALT_HOP_LIMIT),
	NAME(INVALID_ALT_PACKET_RATE), NAME(PORT_CM_REDIRECT), NAME(PORT_REDIRECT),
	NAME(INVALID_MTU), NAME(INSUFFICIENT_RESP_RESOURCES), NAME(CONSUMER_DEFINED),
	NAME(INVALID_RNR_RETRY), NAME(DUPLICATE_LOCAL_COMM_ID), NAME(INVALID_CLASS_VERSION),
	NAME(INVALID_FLOW_LABEL), NAME(INVALID_ALT_FLOW_LABEL),
	[IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED] = "VENDOR_OPTION_IS_NOT_SUPPORTED",
};

static bool __init is_acronym(const char *word, size_t len)
{
	static const char acronyms[][4] __initconst = {
		"CM", "EEC", "GID", "ID", "LID", "MTU", "QP", "RDC", "RNR", "SL",
	};

	for (size_t i = 0; i < ARRAY_SIZE(acronyms); i++)
		if (strlen(acronyms[i]) == len && !memcmp(acronyms[i], word, len))
			return true;
	return false;
}

/* Turns "INVALID_COMM_ID" into "invalid comm ID". */
static void __init spell_as_words(char *word)
{
	while (*word) {
		size_t len = strcspn(word, "_");

		if (!is_acronym(word, len))
			for (size_t i = 0; i < len; i++)
				word[i] = tolower(word[i]);
		word += len;
		if (*word)
			*word++ = ' ';
	}
}

void __init ibcm_reject_names_init(void)
{
	for (size_t reason = 0; reason < ARRAY_SIZE(names); reason++)
		spell_as_words(names[reason]);
}

const char *__attribute_const__ ibcm_reject_msg(int reason)
{
	bool named = (unsigned int)reason < ARRAY_SIZE(names) && *names[reason];

	return named ? names[reason] : "unrecognized reason";
}
EXPORT_SYMBOL(ibcm_reject_msg);
