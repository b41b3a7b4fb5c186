target_sources(lo2s_collectors PRIVATE knobs.c x86_adapt.c)
