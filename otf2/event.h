/* An event as the reader hands it out, with its references resolved. */
#pragma once

#include "base/util.h"
#include "protocol/totals.h"
#include "protocol/trace_names.h"

enum event_kind {
	EVENT_BEGIN,
	EVENT_END,
	/** id: the context. file: the one that the call names. bytes. Of a wait: look_period,
	 * holder. */
	EVENT_ENTER,
	EVENT_LEAVE,	  /**< id: the context. error. Of an MPI call: bytes and polled. */
	EVENT_SAMPLE,	  /**< id: the context. period, weight. */
	EVENT_PAGE_FAULT, /**< A sampled one. id: a child of its context. period, page, file. */
	EVENT_METRIC,	  /**< id: the series. value, scaled to its unit. */
	EVENT_FORK,
	EVENT_JOIN,
	EVENT_TEAM_BEGIN, /**< id: the team. */
	EVENT_TEAM_END,	  /**< id: the team. */
	EVENT_TASK_CREATE,
	EVENT_TASK_COMPLETE,
	EVENT_LOCK_ACQUIRE, /**< id: the lock's number in its process. */
	EVENT_LOCK_RELEASE,
	EVENT_IO_OPEN,	/**< id: the handle's number. file. */
	EVENT_IO_CLOSE, /**< The same. */
	/**
	 * id and file as above. mode, bytes requested, and match, which with the handle names the
	 * operation. An asynchronous one may end on another location, and a window may cut any.
	 */
	EVENT_IO_BEGIN,
	EVENT_IO_COMPLETE, /**< id, file, match, bytes moved, error. */
	EVENT_IO_CANCEL,   /**< id, file, match. */
	EVENT_TOTALS,	   /**< id: the context of the folded instances. file. totals. */

	/**
	 * id: the communicator, or NONE if that is undefined. peer, tag, sequence, bytes, and
	 * match, which is 0 for a blocking call and otherwise names a request of the process.
	 * mode: MESSAGE_UNPAIRED if the trace says that the partner may be missing.
	 */
	EVENT_SEND,
	EVENT_RECEIVE, /**< The same. */
	/** id, sequence and match as above. peer: the root. mode. bytes: of its larger buffer. */
	EVENT_COLLECTIVE,
	EVENT_REQUEST_BEGIN, /**< Of a receive or a collective operation. match. */
	EVENT_REQUEST_END,   /**< A send is complete, or any request is cancelled. match. */
	EVENT_REMOTE_ACCESS, /**< bytes. */
	EVENT_SENT_TOTALS,   /**< peer, totals: the messages of folded calls. */
	/** No trace has this: the report makes it for its analyses. See run->hidden. */
	EVENT_HIDDEN_OFF_CPU,
	EVENT_KINDS,
};

/** Of totals that the window cuts, this is the part that lies in it by time. */
struct event_totals {
	uint64_t start, end;
	uint32_t interrupted; /**< The context in which the tasks ran, or NONE. */
	enum fold_operation operation;
	uint64_t values[TOTALS_SIZE];
};

#define WINDOW_FENCE UINT8_MAX
#define MESSAGE_UNPAIRED 1

struct event {
	uint64_t time;
	uint32_t location, id;
	union {
		uint32_t file; /**< NONE without one. */
		uint32_t peer; /**< An index into the trace's ranks, or NONE. */
	};
	uint16_t error; /**< An errno, or 0. */
	uint8_t kind;	/**< enum event_kind */
	uint8_t mode;	/**< OTF2_IoOperationMode, OTF2_CollectiveOp or WINDOW_FENCE */
	union {
		double value;
		uint64_t bytes;	 /**< 0 if unknown. */
		uint64_t period; /**< In the unit of the trace's sample_period; 1 if that is 0. */
	};
	union {
		uint64_t match;
		uint64_t page;
		uint64_t weight; /**< How many samples it stands for. The period includes that. */
		const struct event_totals *totals;
		uint64_t polled; /**< The length of the polling loop that the call ends, or 0. */
	};
	union {
		uint32_t tag;
		uint32_t look_period; /**< In microseconds: a shorter wait was seen only by chance.
				       */
	};
	union {
		/** See message_key(). A collective operation's number on its communicator. */
		uint32_t sequence;
		uint32_t holder; /**< A context plus one, or 0. */
	};
};

/** With the two ranks and the sequence, this is the same only for a send and its receive. */
static inline uint64_t message_key(const struct event *message)
{
	return (uint64_t)message->id * (SEQUENCE_TAG_MASK + 1) + (message->tag & SEQUENCE_TAG_MASK);
}
