/* What every accelerator back end reports, and its records in an event ring. */
#pragma once

#include "base/strings.h"
#include "protocol/records.h"

enum accelerator {
	ACCELERATOR_NVIDIA,
	ACCELERATOR_AMD,
	ACCELERATOR_NEC,
	ACCELERATOR_OPENMP,
	ACCELERATOR_COUNT,
};

/** What --accel calls them, indexed by enum accelerator. */
static const struct keyword accelerator_names[ACCELERATOR_COUNT + 1] = {
	{ "nvidia", ACCELERATOR_NVIDIA },
	{ "amd", ACCELERATOR_AMD },
	{ "nec", ACCELERATOR_NEC },
	{ "openmp", ACCELERATOR_OPENMP },
};

enum activity_kind {
	ACTIVITY_KERNEL,
	ACTIVITY_FILL,
	ACTIVITY_COPY, /**< In an unknown direction. */
	ACTIVITY_COPY_TO_DEVICE,
	ACTIVITY_COPY_TO_HOST,
	ACTIVITY_COPY_WITHIN_DEVICE,
	ACTIVITY_COPY_BETWEEN_DEVICES,
	ACTIVITY_COPY_WITHIN_HOST,
	ACTIVITY_KIND_COUNT,
};

#define UNKNOWN_BYTES UINT64_MAX

/** One thing that a device has done. They may be reported late, in any order, and overlap. */
struct activity {
	uint64_t start, end;  /**< On the run's clock. Without them it is counted as lost. */
	uint64_t correlation; /**< That of the call that caused it, or 0. */
	uint64_t bytes;	      /**< Of a copy or fill; may be UNKNOWN_BYTES. */
	uint32_t device;      /**< As the process numbers them. */
	uint32_t stream;
	uint32_t kind; /**< enum activity_kind */
};

/** A call of the device's runtime, on the thread that makes it. */
struct runtime_call {
	uint64_t correlation; /**< Unique in the process, or 0. */
	uint32_t starts_work; /**< An activity with its correlation is to follow. */
	uint32_t names_place; /**< Its name ends with " @file:line", which debug files lack. */
};

enum accelerator_message {
	/** number: the device. text: tells it from the node's others, as "Model at 0000:3b:00". */
	MESSAGE_DEVICE_NAME,
	MESSAGE_DROPPED, /**< number: how many more activities the vendor's library has lost. */
	MESSAGE_NOTE,	 /**< text: a sentence for the summary, with the cause and the remedy. */
	/** From now on activity waits in buffers, and a process that ends abruptly loses it. */
	MESSAGE_BUFFERING,
	MESSAGE_FLUSHED_AT_EXIT,
	MESSAGE_KIND_COUNT,
};

/** Longer names and sentences are cut. */
#define MAX_ACCELERATOR_TEXT 8000

/* In these records header.detail is the enum accelerator, and the text ends with a zero. */

struct activity_record {
	struct record header;
	struct activity activity;
	char name[];
};

struct runtime_call_record {
	struct record header;
	struct runtime_call call;
	uint64_t call_path; /**< See call_path_cache.h. */
	char name[];
};

struct message_record {
	struct record header;
	uint64_t number;
	uint64_t kind; /**< enum accelerator_message */
	char text[];
};

_Static_assert(sizeof(struct activity_record) + MAX_ACCELERATOR_TEXT + RECORD_ALIGNMENT <=
		       RECORD_MAX_SIZE,
	       "the longest name fits");
