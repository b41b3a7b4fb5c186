/* Starts and ends the parts of liblo2s_preload.so. */
#include "preload/interpose/exit.h"
#include "preload/interpose/processes.h"
#include "preload/interpose/real.h"
#include "preload/interpose/versions.h"
#include "preload/io/stdio.h"
#include "preload/mpi/redirect.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/kernel_metrics.h"
#include "preload/runtime/readable.h"
#include "preload/runtime/start.h"

/** It may run in any wrapper, before the constructor, and so must take none of libc's locks. */
static void on_start(void)
{
	if (library.settings.domains & DOMAIN_IO)
		stdio_start();
	kernel_metrics_start();
}
START_HOOK(on_start);

__attribute__((constructor)) static void on_load(int count, char **arguments)
{
	KEEP_ERRNO;
	/* The arguments lie right above the first thread's frames. */
	library.first_stack_top = (uintptr_t)arguments;
	real_functions_resolve();
	if (library.domains & DOMAINS_UNDECIDED)
		library_start();
	if (library.passive)
		return;
	if (library.new_variables)
		environment_join_run(arguments + count + 1);
	if (!library.shm)
		return;
	stack_prefault();
	versions_publish_wrappers();
	mpi_redirect_new_library();
	processes_follow_forks();
	exit_register_handlers();
}

__attribute__((destructor)) static void on_unload(void)
{
	kernel_metrics_end_process();
}
