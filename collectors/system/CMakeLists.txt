add_collector(system cpu_counters.c running_tasks.c system.c)
