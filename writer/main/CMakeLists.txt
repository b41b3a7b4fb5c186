add_executable(lo2s-writer drain_thread.c event_loop.c folder.c
  listener.c main.c ranks.c record.c run_info.c session.c shm_mapping.c)
target_link_libraries(lo2s-writer PRIVATE lo2s_collectors lo2s_convert lo2s_drain lo2s_rank_folders)
