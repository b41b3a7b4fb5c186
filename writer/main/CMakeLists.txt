add_executable(lo2s-writer
  check.c cpu_times.c delivery.c door.c folder.c machine.c main.c pump.c ranks.c serve.c session.c
  shared_area.c socket_files.c variables.c)
target_link_libraries(lo2s-writer PRIVATE lo2s_convert lo2s_drain lo2s_options lo2s_perf
  lo2s_syscall_io lo2s_system lo2s_collection lo2s_backends)
