add_library(lo2s_report_analysis STATIC
  accelerator_events.c accelerator_findings.c accelerator_results.c launches.c
  analysis.c comparison.c counter_quotients.c counters.c cpus.c energy.c
  block_devices.c mpi.c ranks.c syscalls.c
  files.c findings.c metrics.c openmp_events.c openmp_results.c places.c
  instructions.c profile.c region_kinds.c pauses.c user_regions.c threads.c units.c)
target_link_libraries(lo2s_report_analysis PUBLIC lo2s_report_input m)
