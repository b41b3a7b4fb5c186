/*
 * A stand-in for libveosinfo.so.3, which replays files in the folder that VEOS names:
 *
 *   engines      a line "NUMBER STATE" for each
 *   N/task_id_all
 *   N/T          a line for each request about task T on engine N. After the last it has ended.
 *                  at ADDRESS COUNT   counter i is at COUNT * (i + 1)
 *                  error NUMBER
 *                  slow MILLISECONDS  and then it has ended
 *                  abort              as the real one does when VEOS has gone
 *   N/T.log      gets a line with the time of each request
 */
#include <assert.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static FILE *open_file(int engine, int task, const char *suffix, const char *mode)
{
	char path[4096];
	snprintf(path, sizeof(path), "%s/%d/%d%s", getenv("VEOS"), engine, task, suffix);
	return fopen(path, mode);
}

int ve_node_info(int *words)
{
	char path[4096], line[64], *rest;
	snprintf(path, sizeof(path), "%s/engines", getenv("VEOS"));
	FILE *file = fopen(path, "r");
	if (!file)
		return -1;
	int count = 0;
	for (; fgets(line, sizeof(line), file); count++) {
		words[count] = (int)strtol(line, &rest, 10);
		words[32 + count] = (int)strtol(rest, NULL, 10);
		words[64 + count] = 8;
	}
	words[96] = count;
	return fclose(file);
}

int ve_sysfs_path_info(int engine, char *ret)
{
	char path[4096];
	memcpy(ret, path, (size_t)snprintf(path, sizeof(path), "%s/%d", getenv("VEOS"), engine));
	return 0;
}

/* Gives the line of this request, or an empty one. */
static void next_line(int engine, int task, char line[64])
{
	FILE *log = open_file(engine, task, ".log", "a+"),
	     *script = open_file(engine, task, "", "r");
	assert(log && script);
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	while (fgets(line, 64, log) && fgets(line, 64, script))
		continue;
	if (!fgets(line, 64, script))
		*line = '\0';
	fseek(log, 0, SEEK_END);
	fprintf(log, "%ld%09ld\n", now.tv_sec, now.tv_nsec);
	fclose(log);
	fclose(script);
}

int ve_get_regvals(int engine, int task, int count, const int *registers, uint64_t *values)
{
	char line[64];
	next_line(engine, task, line);
	char *rest = line + strcspn(line, " ");
	uint64_t first = strtoull(rest, &rest, 0), second = strtoull(rest, NULL, 0);
	if (!strncmp(line, "abort", 5)) {
		fputs("Failed to unpack message\n", stderr);
		abort();
	}
	if (!strncmp(line, "slow", 4))
		usleep((useconds_t)first * 1000);
	if (strncmp(line, "at", 2)) {
		errno = *line == 'e' ? (int)first : ESRCH;
		return -errno;
	}
	for (int i = 0; i < count; i++) {
		assert(registers[i] == 19 || (registers[i] >= 1 && registers[i] <= 16));
		values[i] = registers[i] == 19 ? first : second * (uint64_t)registers[i];
	}
	return 0;
}
