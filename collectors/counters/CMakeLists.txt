target_sources(lo2s_collectors PRIVATE group.c losses.c plan.c)
