/* A program in bin/ that runs foreign code for a collector, and talks with it on a socket. */
#pragma once

#include <stdbool.h>

/** The helper's end, of the type SOCK_SEQPACKET. */
#define HELPER_SOCKET 3

struct helper {
	int pid; /**< 0 if there is none. */
	int socket;
};

/** The writer's streams are the program's. */
enum helper_output {
	HELPER_IS_SILENT,
	HELPER_PRINTS_TO_STDERR,
};

/** @return NULL, or why it cannot run and the remedy. The caller frees it. */
char *helper_check(const char *program);
/**
 * The process dies with the calling thread.
 *
 * @param arguments The program's name first, and NULL last.
 * @return NULL, or the cause and the remedy. The caller frees it.
 */
char *helper_start(struct helper *helper, char *const *arguments, enum helper_output output);
bool helper_has_ended(const struct helper *helper);
/** Also ends its children. @return Its wait status, or -1 if there is none or it does not die. */
int helper_end(struct helper *helper);

/** For the helper's main(). @return false if no collector has started this process. */
bool helper_enter(void);
