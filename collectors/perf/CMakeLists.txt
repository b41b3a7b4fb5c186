add_collector(perf attach.c budget.c check.c event_sets.c inspector.c losses.c native_clock.c perf.c plan.c
  records.c synthesize.c task_table.c thread_counters.c wait_reader.c)
