target_sources(lo2s_collectors PRIVATE tracepoints.c)
