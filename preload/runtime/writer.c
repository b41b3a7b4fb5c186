#include "preload/runtime/writer.h"

#include "preload/runtime/log.h"

static bool writer_lives(void)
{
	struct shm *shm = library.shm;
	if (mutex_has_owner(&shm->writer_alive))
		return true;
	if (shm->state == RUN_FINISHED || !stderr_is_original())
		return false;
	if (!atomic_exchange(&shm->crash_message_printed, 1))
		print_text(shm->crash_message,
			   strnlen(shm->crash_message, sizeof(shm->crash_message)));
	return false;
}

bool writer_is_recording(void)
{
	if (writer_lives() && library.shm->state == RUN_RECORDING)
		return true;
	library.domains = 0;
	return false;
}

bool writer_keep_waiting(struct writer_timeout *timeout)
{
	struct shm *shm = library.shm;
	if (!shm)
		return timeout->idle_slices < TIMEOUT_SLICES;
	uint32_t progress = shm->progress;
	if (progress != timeout->progress)
		*timeout = (struct writer_timeout){ .progress = progress };
	if (timeout->idle_slices >= TIMEOUT_SLICES)
		shm->stuck_at = progress;
	return writer_lives() && shm->stuck_at != progress;
}
