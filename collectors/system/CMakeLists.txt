add_library(lo2s_system STATIC cpu_counters.c occupants.c system.c)
target_link_libraries(lo2s_system PUBLIC lo2s_perf)
