add_library(lo2s_drain STATIC
  affinity.c anchor.c call_paths.c catalog.c code_owner.c collected.c counters.c cpus.c drain.c
  jit.c metrics.c residents.c samples.c stacks.c syscalls.c tasks.c timeline.c tracer_frames.c
  unrecorded.c
  accelerators/accelerators.c accelerators/calls.c accelerators/devices.c accelerators/sampled.c
  api/kernel.c api/pause.c api/user.c
  io/calls.c io/descriptors.c io/operations.c
  openmp/bodies.c openmp/constructs.c openmp/explicit_tasks.c openmp/locks.c openmp/teams.c)
target_link_libraries(lo2s_drain PUBLIC lo2s_base lo2s_spool lo2s_symbols lo2s_unwind)
