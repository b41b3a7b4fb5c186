add_collector(x86_adapt knobs.c x86_adapt.c)
