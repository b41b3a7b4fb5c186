/*
 * Between the writer and lo2s-plugin-host, which runs one plugin:
 *
 *     lo2s-plugin-host NAME EVENT...
 *
 * On HELPER_SOCKET the writer sends a struct host_setup. The host then sends one struct
 * host_message a packet. The writer ends the recording by shutting down its own direction.
 */
#pragma once

#include "base/clock.h"
#include "include/lo2s_plugin.h"

#define HOST_PROGRAM "lo2s-plugin-host"
#define MAX_PLUGIN_METRICS 4096
#define VALUES_PER_MESSAGE 256
#define PLUGIN_TEXT_SIZE 1024

struct host_setup {
	struct trace_clock clock;
	uint64_t poll_interval_ns;
	bool skips_host_plugins, skips_once_plugins;
};

enum host_message_kind {
	HOST_CALLS,   /**< The text names the plugin's function that runs from now on. */
	HOST_REFUSES, /**< The text has the cause and the remedy. */
	HOST_METRIC,  /**< They are numbered from 0 in the order of these messages. */
	HOST_WAITS,   /**< None of the plugin's functions runs. The first ends the start. */
	HOST_VALUES,
	HOST_DONE,
};

struct host_metric {
	char name[PLUGIN_TEXT_SIZE], unit[PLUGIN_TEXT_SIZE], description[PLUGIN_TEXT_SIZE];
	uint32_t mode, type; /**< As in protocol/metric.h. */
	int32_t exponent;
	uint32_t is_binary;
};

struct host_message {
	uint32_t kind;
	uint32_t metric_number; /**< Of the values. The packet's size tells how many there are. */
	union {
		char text[PLUGIN_TEXT_SIZE];
		struct host_metric metric;
		SCOREP_MetricTimeValuePair values[VALUES_PER_MESSAGE];
	};
};

#define MESSAGE_HEAD_SIZE offsetof(struct host_message, text)
