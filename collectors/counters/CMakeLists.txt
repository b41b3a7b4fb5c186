target_sources(lo2s_collectors PRIVATE group.c losses.c plan.c scaling.c)
add_option_group(counters)
