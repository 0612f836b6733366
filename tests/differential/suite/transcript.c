// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdarg.h>
#include <stdlib.h>

#include "suite.h"

const char *case_name;
unsigned int scene_port;
int setting_up;

static char scene_name[128] = "-";

void scene(const char *format, ...)
{
	va_list args;

	end_scene();
	va_start(args, format);
	vsnprintf(scene_name, sizeof(scene_name), format, args);
	va_end(args);
	scene_port = fresh_port();
}

static void print_line(const char *what, const char *format, va_list args)
{
	printf("%s | %s | %s => ", case_name, scene_name, what);
	vprintf(format, args);
	putchar('\n');
}

void say(const char *what, const char *format, ...)
{
	va_list args;

	if (setting_up)
		return;
	va_start(args, format);
	print_line(what, format, args);
	va_end(args);
}

void broken(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_line("BROKEN", format, args);
	va_end(args);
	fflush(stdout);
	end_scene();
	exit(0);
}

const char *text(const char *format, ...)
{
	static char ring[64][512];
	static unsigned int next;
	char *buf = ring[next++ % COUNT(ring)];
	va_list args;

	va_start(args, format);
	vsnprintf(buf, sizeof(*ring), format, args);
	va_end(args);
	return buf;
}

const char *errno_name(int ret)
{
	if (ret >= 0)
		return ret ? text("%d", ret) : "ok";
	return strerrorname_np(-ret) ?: text("errno %d", -ret);
}

bool said(const char *what, int ret)
{
	if (setting_up && ret)
		broken("%s gave %s", what, errno_name(ret));
	say(what, "%s", errno_name(ret));
	return !ret;
}
