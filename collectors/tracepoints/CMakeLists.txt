add_collector(tracepoints tracepoints.c)
