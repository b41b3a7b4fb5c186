add_library(lo2s_perf STATIC budget.c buffer.c describe.c native_clock.c losses.c outreach.c plan.c
  roster.c sources.c watcher.c)
target_link_libraries(lo2s_perf PUBLIC lo2s_base lo2s_events lo2s_options lo2s_unwind Threads::Threads)
