/* The knobs that the x86_adapt driver defines, and its devices. Nothing is opened for writing. */
#pragma once

#include "base/memory.h"

struct knob {
	char *name, *description;
	uint32_t id;
	uint8_t bits;
	bool is_of_node; /**< A package has one of it; otherwise each CPU has. */
};

typedef ARRAY(struct knob) knob_list;

/** The nodes' come first. @return NULL, or the cause and the remedy, which the caller frees. */
char *knobs_load(knob_list *knobs);
void knobs_free(knob_list *knobs);
/** Opens the device of that package or CPU. @return As knobs_load(). */
char *knob_open(const struct knob *knob, int number, int *ret);
/** --list-knobs. @return false after printing an error. */
bool knobs_print_list(void);
