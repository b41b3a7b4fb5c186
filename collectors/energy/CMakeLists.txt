target_sources(lo2s_collectors PRIVATE energy.c msr.c power_pmu.c powercap.c source.c)
target_link_libraries(lo2s_collectors PUBLIC lo2s_events)
