/*
 * The kinds of OTF2 event that lo2s knows. lo2s-merge copies all of them. The reader passes those
 * marked READ to a take_NAME() in records.c, and ignores those marked SKIP.
 *
 * A row holds OTF2's name, the parameters of its callback, and the arguments to pass on. The file
 * that expands the list defines what becomes of these:
 *
 *   REF(KIND, reference)                   A reference to a definition of that kind.
 *   DISTANCE(context, distance, is_enter)  The unwind distance to a calling context.
 *   LEFT(context)                          The calling context that is left.
 */
#pragma once

/* clang-format off */
#define OTF2_EVENTS(READ, SKIP)                                                                    \
	READ(CallingContextEnter, (uint32_t context, uint32_t distance),                           \
	     REF(CONTEXT, context), DISTANCE(context, distance, true))                             \
	READ(CallingContextLeave, (uint32_t context), LEFT(context))                               \
	READ(CallingContextSample, (uint32_t context, uint32_t distance, uint32_t generator),      \
	     REF(CONTEXT, context), DISTANCE(context, distance, false), REF(GENERATOR, generator)) \
	READ(Enter, (uint32_t region), REF(REGION, region))                                        \
	READ(Leave, (uint32_t region), REF(REGION, region))                                        \
	READ(Metric,                                                                               \
	     (uint32_t metric, uint8_t count, const OTF2_Type *types,                              \
	      const OTF2_MetricValue *values),                                                     \
	     REF(METRIC, metric), count, types, values)                                            \
	SKIP(ParameterUnsignedInt, (uint32_t parameter, uint64_t value),                           \
	     REF(PARAMETER, parameter), value)                                                     \
	READ(ThreadBegin, (uint32_t threads, uint64_t number), REF(COMMUNICATOR, threads), number) \
	READ(ThreadEnd, (uint32_t threads, uint64_t number), REF(COMMUNICATOR, threads), number)   \
	READ(ThreadFork, (OTF2_Paradigm model, uint32_t threads), model, threads)                  \
	READ(ThreadJoin, (OTF2_Paradigm model), model)                                             \
	READ(ThreadTeamBegin, (uint32_t team), REF(COMMUNICATOR, team))                            \
	READ(ThreadTeamEnd, (uint32_t team), REF(COMMUNICATOR, team))                              \
	READ(ThreadAcquireLock, (OTF2_Paradigm model, uint32_t lock, uint32_t order),              \
	     model, lock, order)                                                                   \
	READ(ThreadReleaseLock, (OTF2_Paradigm model, uint32_t lock, uint32_t order),              \
	     model, lock, order)                                                                   \
	READ(ThreadTaskCreate, (uint32_t team, uint32_t creator, uint32_t number),                 \
	     REF(COMMUNICATOR, team), creator, number)                                             \
	SKIP(ThreadTaskSwitch, (uint32_t team, uint32_t creator, uint32_t number),                 \
	     REF(COMMUNICATOR, team), creator, number)                                             \
	READ(ThreadTaskComplete, (uint32_t team, uint32_t creator, uint32_t number),               \
	     REF(COMMUNICATOR, team), creator, number)                                             \
	READ(IoCreateHandle,                                                                       \
	     (uint32_t handle, OTF2_IoAccessMode mode, OTF2_IoCreationFlag creation,               \
	      OTF2_IoStatusFlag status),                                                           \
	     REF(HANDLE, handle), mode, creation, status)                                          \
	READ(IoDestroyHandle, (uint32_t handle), REF(HANDLE, handle))                              \
	SKIP(IoDuplicateHandle, (uint32_t handle, uint32_t copy, OTF2_IoStatusFlag status),        \
	     REF(HANDLE, handle), REF(HANDLE, copy), status)                                       \
	SKIP(IoSeek,                                                                               \
	     (uint32_t handle, int64_t request, OTF2_IoSeekOption whence, uint64_t result),        \
	     REF(HANDLE, handle), request, whence, result)                                         \
	SKIP(IoDeleteFile, (OTF2_IoParadigmRef paradigm, uint32_t file),                           \
	     (uint8_t)REF(IO_PARADIGM, paradigm), REF(IO_FILE, file))                              \
	READ(IoOperationBegin,                                                                     \
	     (uint32_t handle, OTF2_IoOperationMode mode, OTF2_IoOperationFlag flags,              \
	      uint64_t bytes, uint64_t id),                                                        \
	     REF(HANDLE, handle), mode, flags, bytes, id)                                          \
	SKIP(IoOperationIssued, (uint32_t handle, uint64_t id), REF(HANDLE, handle), id)           \
	READ(IoOperationComplete, (uint32_t handle, uint64_t bytes, uint64_t id),                  \
	     REF(HANDLE, handle), bytes, id)                                                       \
	READ(IoOperationCancelled, (uint32_t handle, uint64_t id), REF(HANDLE, handle), id)        \
	READ(MpiIrecvRequest, (uint64_t id), id)                                                   \
	READ(MpiIsendComplete, (uint64_t id), id)                                                  \
	READ(MpiRequestCancelled, (uint64_t id), id)                                               \
	READ(NonBlockingCollectiveRequest, (uint64_t id), id)                                      \
	READ(MpiCollectiveBegin, ())                                                               \
	SKIP(RmaWinCreate, (uint32_t window), REF(WINDOW, window))                                 \
	SKIP(RmaWinDestroy, (uint32_t window), REF(WINDOW, window))                                \
	READ(RmaPut, (uint32_t window, uint32_t peer, uint64_t bytes, uint64_t id),                \
	     REF(WINDOW, window), peer, bytes, id)                                                 \
	READ(RmaGet, (uint32_t window, uint32_t peer, uint64_t bytes, uint64_t id),                \
	     REF(WINDOW, window), peer, bytes, id)                                                 \
	READ(RmaAtomic,                                                                            \
	     (uint32_t window, uint32_t peer, OTF2_RmaAtomicType type, uint64_t sent,              \
	      uint64_t received, uint64_t id),                                                     \
	     REF(WINDOW, window), peer, type, sent, received, id)                                  \
	SKIP(RmaOpCompleteNonBlocking, (uint32_t window, uint64_t id), REF(WINDOW, window), id)    \
	SKIP(RmaCollectiveBegin, ())                                                               \
	READ(RmaCollectiveEnd,                                                                     \
	     (OTF2_CollectiveOp operation, OTF2_RmaSyncLevel level, uint32_t window,               \
	      uint32_t root, uint64_t sent, uint64_t received),                                    \
	     operation, level, REF(WINDOW, window), root, sent, received)                          \
	SKIP(RmaRequestLock, (uint32_t window, uint32_t peer, uint64_t lock, OTF2_LockType type),  \
	     REF(WINDOW, window), peer, lock, type)                                                \
	SKIP(RmaReleaseLock, (uint32_t window, uint32_t peer, uint64_t lock),                      \
	     REF(WINDOW, window), peer, lock)

/** Those that lo2s-merge pairs. Each has `comm`, and a `tag` or a `root`. The reader takes all. */
#define OTF2_PAIRED_EVENTS(MESSAGE, COLLECTIVE)                                                    \
	MESSAGE(MpiSend, (uint32_t peer, uint32_t comm, uint32_t tag, uint64_t bytes),             \
		peer, comm, tag, bytes)                                                            \
	MESSAGE(MpiRecv, (uint32_t peer, uint32_t comm, uint32_t tag, uint64_t bytes),             \
		peer, comm, tag, bytes)                                                            \
	MESSAGE(MpiIsend,                                                                          \
		(uint32_t peer, uint32_t comm, uint32_t tag, uint64_t bytes, uint64_t id),         \
		peer, comm, tag, bytes, id)                                                        \
	MESSAGE(MpiIrecv,                                                                          \
		(uint32_t peer, uint32_t comm, uint32_t tag, uint64_t bytes, uint64_t id),         \
		peer, comm, tag, bytes, id)                                                        \
	COLLECTIVE(MpiCollectiveEnd,                                                               \
		   (OTF2_CollectiveOp operation, uint32_t comm, uint32_t root, uint64_t sent,      \
		    uint64_t received),                                                            \
		   operation, comm, root, sent, received)                                          \
	COLLECTIVE(NonBlockingCollectiveComplete,                                                  \
		   (OTF2_CollectiveOp operation, uint32_t comm, uint32_t root, uint64_t sent,      \
		    uint64_t received, uint64_t id),                                               \
		   operation, comm, root, sent, received, id)
/* clang-format on */

/** Puts a comma before a list, unless that is empty. */
#define AND(...) __VA_OPT__(, ) __VA_ARGS__

/** The head of a row's callback, whose body has `time`, `data` and `attributes`. */
#define EVENT_CALLBACK(name, parameters)                                                           \
	static OTF2_CallbackCode on_##name(__attribute__((unused)) OTF2_LocationRef location,      \
					   OTF2_TimeStamp time,                                    \
					   __attribute__((unused)) uint64_t position, void *data,  \
					   OTF2_AttributeList *attributes AND parameters)

/** Adds a row's callback to the variable `callbacks`. */
#define SET_EVENT_CALLBACK(name, ...)                                                              \
	OTF2_EvtReaderCallbacks_Set##name##Callback(callbacks, on_##name);
