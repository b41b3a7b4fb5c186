add_collector(system cpu_counters.c system.c)
