#include "otf2/shards.h"

#define SHARD_LOCATIONS 128

static size_t shard_count(const struct trace *trace)
{
	return max_u64((trace->locations.count + SHARD_LOCATIONS - 1) / SHARD_LOCATIONS, 1);
}

bool shards_open(struct trace *trace)
{
	struct references *references = trace->references;
	array_cover(&references->shards, shard_count(trace) - 1);
	array_for_each (shard, &references->shards) {
		pthread_mutex_init(&shard->lock, NULL);
		bool is_first = shard == references->shards.items;
		shard->reader = is_first ? references->reader : OTF2_Reader_Open(trace->anchor);
		if (!shard->reader)
			return false;
		if (!is_first)
			OTF2_Reader_SetSerialCollectiveCallbacks(shard->reader);
	}
	for (uint32_t i = 0; i < trace->locations.count; i++)
		OTF2_Reader_SelectLocation(shard_of(trace, i)->reader,
					   trace->locations.items[i].reference);
	array_for_each (shard, &references->shards) {
		OTF2_Reader_OpenDefFiles(shard->reader);
		OTF2_Reader_OpenEvtFiles(shard->reader);
	}
	return true;
}

/** Neighbours are read at about the same time, so they get different locks. */
struct shard *shard_of(const struct trace *trace, uint32_t location)
{
	return &trace->references->shards.items[location % shard_count(trace)];
}

void shards_close(struct references *references)
{
	array_for_each (shard, &references->shards) {
		if (shard->reader && shard->reader != references->reader)
			OTF2_Reader_Close(shard->reader);
	}
	array_free(&references->shards);
}
