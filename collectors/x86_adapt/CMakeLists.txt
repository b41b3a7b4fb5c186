add_collector(x86_adapt x86_adapt.c)
