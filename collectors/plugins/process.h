/* Starts and ends the process of one plugin. */
#pragma once

#include "collectors/plugins/protocol.h"
#include "common/option_list.h"

struct plugin_process {
	int pid; /**< 0 if there is none. */
	int socket;
};

/** @return NULL, or why no plugin can run. The caller frees it. */
char *plugin_host_obstacle(void);

/**
 * The process dies with the calling thread.
 *
 * @return NULL, or the cause and the remedy. The caller frees it.
 */
char *plugin_process_start(struct plugin_process *process, char *name,
			   const struct option_list *events, const struct host_setup *setup);
bool plugin_process_has_ended(const struct plugin_process *process);
/** Also ends the plugin's children. @return Its wait status, or -1 if it does not die. */
int plugin_process_end(struct plugin_process *process);
