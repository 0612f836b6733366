// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A report is PROTOCOL on a line, and then lines of the form "KIND NAME: TEXT". */
#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "selftest.h"

#define WORD_SIZE 64

/* Some of the text is the peer's, so what could be taken for a line or an escape is masked. */
void report_line(const char *kind, const char *name, const char *format, ...)
{
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *c = text; *c; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
	if (printf("%s %s: %s\n", kind, name, text) < 0 || fflush(stdout))
		err(EXIT_SYSTEM, "cannot write the report");
}

/* Only Hawser's modules have a version. */
static const char *module_version(const char *module, char *version)
{
	char path[PATH_MAX];
	FILE *file;
	int found;

	snprintf(path, sizeof(path), "/sys/module/%s/version", module);
	file = fopen(path, "re");
	if (!file)
		return "stock";
	found = fscanf(file, "%63s", version);
	fclose(file);
	return found == 1 ? version : "unknown";
}

/* A software device has no parent, and so no driver to name. */
static const char *driver_name(const struct adapter *adapter, char *target, size_t size)
{
	char path[PATH_MAX];
	ssize_t len;

	snprintf(path, sizeof(path), "%s/device/driver", adapter->verbs->device->ibdev_path);
	len = readlink(path, target, size - 1);
	if (len < 0)
		return "none (a software device)";
	target[len] = '\0';
	return basename(target);
}

static const char *transport_name(const struct adapter *adapter, const struct ibv_port_attr *port)
{
	if (adapter_is_iwarp(adapter))
		return "iWARP";
	return port->link_layer == IBV_LINK_LAYER_ETHERNET ? "RoCE" : "InfiniBand";
}

void report_summarize_host(const struct adapter *adapter, char *text, size_t size)
{
	char rdma_cm[WORD_SIZE], ib_cm[WORD_SIZE];
	struct utsname names;

	uname(&names);
	snprintf(text, size, "rdma_cm %s, ib_cm %s, %s, Linux %s",
		 module_version("rdma_cm", rdma_cm), module_version("ib_cm", ib_cm),
		 adapter->verbs->device->name, names.release);
}

void report_host(const struct adapter *adapter)
{
	char version[WORD_SIZE], driver[PATH_MAX];
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	struct utsname names;

	if (ibv_query_device(adapter->verbs, &device) ||
	    ibv_query_port(adapter->verbs, adapter->port, &port) || uname(&names))
		err(EXIT_SYSTEM, "cannot query %s", adapter->verbs->device->name);

	puts(PROTOCOL);
	report_line("host", "kernel", "%s %s", names.release, names.machine);
	report_line("host", "rdma_cm", "%s", module_version("rdma_cm", version));
	report_line("host", "ib_cm", "%s", module_version("ib_cm", version));
	report_line("host", "device", "%s/%u, %s, vendor %#x, part %u",
		    adapter->verbs->device->name, adapter->port, transport_name(adapter, &port),
		    device.vendor_id, device.vendor_part_id);
	report_line("host", "driver", "%s", driver_name(adapter, driver, sizeof(driver)));
	report_line("host", "firmware", "%.*s", (int)sizeof(device.fw_ver),
		    *device.fw_ver ? device.fw_ver : "none");
}
