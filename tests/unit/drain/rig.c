#include "tests/unit/drain/rig.h"

#include <fcntl.h>
#include <sys/mman.h>

static size_t shm_size(const struct rig *rig)
{
	return shm_fold_area_offset(&rig->settings, rig->settings.fold_area_count);
}

void rig_start(struct rig *rig, uint64_t window_start)
{
	rig_start_with(rig, window_start, RIG_RINGS);
}

void rig_start_with(struct rig *rig, uint64_t window_start, uint32_t ring_count)
{
	*rig = (struct rig){ "/tmp/lo2s-drain-XXXXXX",
			     .settings = { .slot_count = ring_count,
					   .ring_size = SHM_ALIGNMENT,
					   .fold_area_count = ring_count,
					   .first_instances = 200000 },
			     .clock = { CLOCK_REALTIME, 0 } };
	rig->folder_fd = mkdtemp(rig->folder) ? open(rig->folder, O_RDONLY | O_DIRECTORY) : -1;
	rig->spool = spool_writer_create(rig->folder_fd, UINT64_MAX);
	rig->shm = mmap(NULL, shm_size(rig), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			-1, 0);
	if (!rig->spool || rig->shm == MAP_FAILED)
		abort();
	rig->shm->slots_used = rig->settings.slot_count;
	for (uint32_t i = 0; i < rig->settings.slot_count; i++)
		rig->rings[i] =
			(struct ring){ &rig->shm->slots[i].ring,
				       (char *)rig->shm + shm_ring_offset(&rig->settings, i),
				       SHM_ALIGNMENT };
	rig->drain = drain_create(&(struct drain_setup){ rig->spool, rig->shm, &rig->settings,
							 &rig->clock, window_start,
							 .scheduling = true });
}

void rig_finish(struct rig *rig, uint64_t time)
{
	drain_advance(rig->drain, time);
	drain_finish(rig->drain, time, "a remedy");
	spool_writer_finish(rig->spool);
}

void rig_destroy(struct rig *rig)
{
	spool_writer_destroy(rig->spool);
	munmap(rig->shm, shm_size(rig));
	unlinkat(rig->folder_fd, SPOOL_FILE_NAME, 0);
	close(rig->folder_fd);
	rmdir(rig->folder);
}

bool rig_record(struct rig *rig, int ring, const void *record)
{
	size_t size = ((const struct record *)record)->size;
	void *place = ring_reserve(&rig->rings[ring], size, RING_HEADROOM);
	if (place) {
		memcpy(place, record, size);
		ring_commit(&rig->rings[ring], size);
	}
	return place;
}
