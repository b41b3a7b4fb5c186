# One library, as the watcher drives the counters and they share its limits.
target_sources(lo2s_perf PRIVATE group.c losses.c plan.c scaling.c threads.c topdown.c)
