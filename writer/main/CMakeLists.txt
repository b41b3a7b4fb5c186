add_executable(lo2s-writer cpu_times.c drain_thread.c event_loop.c finish.c folder.c
  listener.c main.c ranks.c record.c run_info.c session.c shm_mapping.c socket_files.c)
target_link_libraries(lo2s-writer PRIVATE lo2s_collectors lo2s_convert lo2s_drain)
