target_sources(lo2s_collectors PRIVATE buffers.c format.c tracefs.c)
target_include_directories(lo2s_collectors SYSTEM PRIVATE ${TRACEEVENT_INCLUDE_DIRS})
