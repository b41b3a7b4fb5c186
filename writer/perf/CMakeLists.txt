add_library(lo2s_perf STATIC buffer.c describe.c event_names.c plan.c sources.c watcher.c)
target_link_libraries(lo2s_perf PUBLIC lo2s_common lo2s_options lo2s_unwind Threads::Threads)
