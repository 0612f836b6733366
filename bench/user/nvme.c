// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* NVMe-oF controllers that are all asked for at once, a thread each. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "load.h"

static pthread_barrier_t start;

static void *connect_controller(void *options)
{
	int fd = open("/dev/nvme-fabrics", O_RDWR);

	must(fd >= 0);
	pthread_barrier_wait(&start);
	must(write(fd, options, strlen(options)) > 0);
	close(fd);
	return NULL;
}

/* nvme NAME COUNT OPTIONS */
void load_nvme(char **words)
{
	int count = atoi(words[1]);
	pthread_t *threads = calloc(count, sizeof(*threads));

	must(threads && !pthread_barrier_init(&start, NULL, count + 1));
	for (int i = 0; i < count; i++)
		must(!pthread_create(&threads[i], NULL, connect_controller, words[2]));

	meter_open();
	pthread_barrier_wait(&start);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	meter_close(words[0], 0, 1, 0);
	free(threads);
}
