// Makes up the merged trace of an MPI job: many_ranks FOLDER RANKS STEPS
//
// The ranks form a ring. In each step they compute, exchange halos with both neighbours, and join
// an Allreduce. The rank RANKS / 3 is late for that, because of solver.c:70.
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>

#include "protocol/trace_names.h"

#define US UINT64_C(1000)
#define PERIOD (1000 * US)
#define WORK_SAMPLES 4
#define LATE_SAMPLES 2
#define STEP ((WORK_SAMPLES + LATE_SAMPLES + 1) * PERIOD)
#define HALO_BYTES 8192
#define RANKS_PER_HOST 64
#define CHUNK (256 * 1024)

enum {
	ROOT,
	MAIN,
	INIT,
	RELAX,
	REFINE,
	IRECV,
	ISEND,
	WAITALL,
	ALLREDUCE,
	FINALIZE,
	FRAMES
};
enum {
	WORLD,
	SEQUENCE = 0
};

// Each has the context 2 * index, and the line of main that calls it has the one before.
static const struct {
	const char *name;
	uint32_t call_line, own_line;
} frames[FRAMES] = {
	[ROOT] = { THREAD_ROOT_NAME },	     [MAIN] = { "main" },
	[INIT] = { "MPI_Init", 10 },	     [RELAX] = { "relax", 20, 60 },
	[REFINE] = { "refine", 25, 70 },     [IRECV] = { "MPI_Irecv", 21 },
	[ISEND] = { "MPI_Isend", 22 },	     [WAITALL] = { "MPI_Waitall", 23 },
	[FINALIZE] = { "MPI_Finalize", 30 }, [ALLREDUCE] = { "MPI_Allreduce", 26 },
};

static uint32_t ranks, steps;
static OTF2_EvtWriter *events;
static OTF2_AttributeList *attributes;
static OTF2_GlobalDefWriter *definitions;

static void enter(uint64_t time, int frame)
{
	OTF2_EvtWriter_CallingContextEnter(events, NULL, time, 2 * frame, frame == ROOT ? 2 : 3);
}

static void leave(uint64_t time, int frame)
{
	OTF2_EvtWriter_CallingContextLeave(events, NULL, time, 2 * frame);
}

static void sample(uint64_t time, int frame)
{
	OTF2_EvtWriter_CallingContextSample(events, NULL, time, 2 * frame, 3, 0);
}

static OTF2_AttributeList *numbered(uint32_t step)
{
	OTF2_AttributeList_AddUint32(attributes, SEQUENCE, step);
	return attributes;
}

// A message's tag is the side to which it goes.
static void exchange_halos(uint32_t rank, uint32_t step, uint64_t start)
{
	uint32_t neighbours[] = { (rank + ranks - 1) % ranks, (rank + 1) % ranks };
	uint64_t time = start;
	for (uint32_t side = 0; side < 2; side++) {
		enter(time += US, IRECV);
		OTF2_EvtWriter_MpiIrecvRequest(events, NULL, time, side);
		leave(time += US, IRECV);
		enter(time += US, ISEND);
		OTF2_EvtWriter_MpiIsend(events, numbered(step), time, neighbours[side], WORLD, side,
					HALO_BYTES << side, 2 + side);
		leave(time += US, ISEND);
	}
	enter(time + US, WAITALL);
	time = start + 100 * US;
	for (uint32_t side = 0; side < 2; side++) {
		OTF2_EvtWriter_MpiIrecv(events, numbered(step), time, neighbours[side], WORLD,
					!side, HALO_BYTES << !side, side);
		OTF2_EvtWriter_MpiIsendComplete(events, NULL, time, 2 + side);
	}
	leave(time, WAITALL);
}

static void write_step(uint32_t rank, uint32_t step)
{
	// No two ranks are quite in step, so that the reader has to interleave them.
	uint64_t jitter = (rank * 7919 + step * 104729) % (50 * US);
	uint64_t time = PERIOD + step * STEP + jitter, end = time + STEP - 100 * US;
	for (int i = 0; i < WORK_SAMPLES; i++)
		sample(time += PERIOD, RELAX);
	exchange_halos(rank, step, time);
	for (int i = 0; rank == ranks / 3 && i < LATE_SAMPLES; i++)
		sample(time += PERIOD, REFINE);
	enter(time + 200 * US, ALLREDUCE);
	OTF2_EvtWriter_MpiCollectiveBegin(events, NULL, time + 200 * US);
	while (time + PERIOD < end)
		sample(time += PERIOD, ALLREDUCE);
	OTF2_EvtWriter_MpiCollectiveEnd(events, numbered(step), end, OTF2_COLLECTIVE_OP_ALLREDUCE,
					WORLD, OTF2_COLLECTIVE_ROOT_NONE, 8, 8);
	leave(end, ALLREDUCE);
}

static uint64_t duration(void)
{
	return 2 * PERIOD + steps * STEP;
}

static uint64_t write_rank(OTF2_Archive *archive, uint32_t rank)
{
	events = OTF2_Archive_GetEvtWriter(archive, rank);
	enter(0, ROOT);
	enter(0, INIT);
	leave(PERIOD, INIT);
	for (uint32_t step = 0; step < steps; step++)
		write_step(rank, step);
	enter(duration() - PERIOD, FINALIZE);
	leave(duration(), FINALIZE);
	leave(duration(), ROOT);
	uint64_t count;
	OTF2_EvtWriter_GetNumberOfEvents(events, &count);
	OTF2_Archive_CloseEvtWriter(archive, events);
	OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank));
	return count;
}

static OTF2_StringRef string(const char *text)
{
	static OTF2_StringRef next;
	OTF2_GlobalDefWriter_WriteString(definitions, next, text);
	return next++;
}

static OTF2_StringRef with_number(const char *format, uint32_t number)
{
	char text[64];
	snprintf(text, sizeof(text), format, number);
	return string(text);
}

static void define_context(uint32_t self, uint32_t region, OTF2_StringRef file, uint32_t line,
			   uint32_t parent)
{
	OTF2_GlobalDefWriter_WriteSourceCodeLocation(definitions, self, file, line);
	OTF2_GlobalDefWriter_WriteCallingContext(definitions, self, region, self, parent);
}

static void define_code(void)
{
	OTF2_StringRef none = string(""), source = string("solver.c"), binary = string("solver");
	for (uint32_t i = 0; i < FRAMES; i++) {
		bool is_mpi = frames[i].call_line && !frames[i].own_line, is_own = i && !is_mpi;
		OTF2_StringRef name = string(frames[i].name), file = is_own ? source : none;
		OTF2_GlobalDefWriter_WriteRegion(
			definitions, i, name, name, is_own ? binary : none,
			i == ROOT ? OTF2_REGION_ROLE_ARTIFICIAL : OTF2_REGION_ROLE_FUNCTION,
			is_mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_SAMPLING, OTF2_REGION_FLAG_NONE,
			file, frames[i].own_line, 0);
		if (i != ROOT)
			define_context(2 * i - 1, MAIN, source, frames[i].call_line, ROOT);
		define_context(2 * i, i, file, frames[i].own_line,
			       i == ROOT ? OTF2_UNDEFINED_CALLING_CONTEXT : 2 * i - 1);
	}
	OTF2_GlobalDefWriter_WriteInterruptGenerator(definitions, 0, string("cpu-clock"),
						     OTF2_INTERRUPT_GENERATOR_MODE_TIME,
						     OTF2_BASE_DECIMAL, -9, PERIOD);
	OTF2_GlobalDefWriter_WriteAttribute(definitions, SEQUENCE, string(SEQUENCE_ATTRIBUTE), none,
					    OTF2_TYPE_UINT32);
}

static void define_ranks(const uint64_t *event_counts)
{
	OTF2_StringRef machine = string(MACHINE_CLASS), world = string(WORLD_NAME);
	uint64_t *members = calloc(ranks, sizeof(*members));
	for (uint32_t rank = 0; rank < ranks; rank++) {
		uint32_t host = rank / RANKS_PER_HOST;
		if (rank % RANKS_PER_HOST == 0)
			OTF2_GlobalDefWriter_WriteSystemTreeNode(
				definitions, host, with_number("node%u", host), machine,
				OTF2_UNDEFINED_SYSTEM_TREE_NODE);
		OTF2_GlobalDefWriter_WriteLocationGroup(
			definitions, rank, with_number("MPI Rank %u", rank),
			OTF2_LOCATION_GROUP_TYPE_PROCESS, host, OTF2_UNDEFINED_LOCATION_GROUP);
		OTF2_GlobalDefWriter_WriteLocation(
			definitions, rank, with_number("solver (%u)", 100000 + rank),
			OTF2_LOCATION_TYPE_CPU_THREAD, event_counts[rank], rank);
		members[rank] = rank;
	}
	OTF2_GlobalDefWriter_WriteGroup(definitions, 0, world, OTF2_GROUP_TYPE_COMM_LOCATIONS,
					OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, ranks, members);
	OTF2_GlobalDefWriter_WriteGroup(definitions, 1, world, OTF2_GROUP_TYPE_COMM_GROUP,
					OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, ranks, members);
	OTF2_GlobalDefWriter_WriteComm(definitions, WORLD, world, 1, OTF2_UNDEFINED_COMM,
				       OTF2_COMM_FLAG_NONE);
	free(members);
}

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *writer,
			    bool final)
{
	return OTF2_FLUSH;
}

int main(int argc, char **argv)
{
	if (argc != 4) {
		fputs("usage: many_ranks FOLDER RANKS STEPS\n", stderr);
		return 2;
	}
	ranks = strtoul(argv[2], NULL, 10);
	steps = strtoul(argv[3], NULL, 10);
	OTF2_Archive *archive =
		OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, CHUNK, CHUNK,
				  OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
	static const OTF2_FlushCallbacks callbacks = { flush, NULL };
	OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
	OTF2_Archive_SetSerialCollectiveCallbacks(archive);
	OTF2_Archive_SetDescription(archive, "solver");
	OTF2_Archive_SetCreator(archive, CREATOR_PREFIX "benchmark");
	OTF2_Archive_SetProperty(archive, PROPERTY_LOST_EVENTS, "0", false);
	OTF2_Archive_OpenEvtFiles(archive);
	OTF2_Archive_OpenDefFiles(archive);
	attributes = OTF2_AttributeList_New();
	uint64_t *event_counts = calloc(ranks, sizeof(*event_counts)), total = 0;
	for (uint32_t rank = 0; rank < ranks; rank++)
		total += event_counts[rank] = write_rank(archive, rank);
	definitions = OTF2_Archive_GetGlobalDefWriter(archive);
	OTF2_GlobalDefWriter_WriteClockProperties(definitions, 1000000000, 0, duration(),
						  OTF2_UNDEFINED_TIMESTAMP);
	define_code();
	define_ranks(event_counts);
	free(event_counts);
	printf("events %ju\n", (uintmax_t)total);
	return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
