add_library(lo2s_report_analysis STATIC
  accelerator_events.c accelerator_findings.c accelerator_results.c analysis.c block_devices.c
  comparison.c contention.c counter_quotients.c counters.c cpu_time.c cpus.c energy.c files.c
  findings.c instructions.c launches.c metrics.c mpi.c openmp_events.c openmp_instances.c
  openmp_locks.c openmp_results.c pauses.c places.c profile.c ranks.c region_kinds.c syscalls.c
  threads.c units.c user_regions.c)
target_link_libraries(lo2s_report_analysis PUBLIC lo2s_reader m)
