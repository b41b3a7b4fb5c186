add_executable(lo2s-run child.c main.c program.c search_path.c signal_probe.c supervise.c
  job/command.c job/finish.c job/folder.c job/job.c job/launchers.c job/messages.c job/ranks.c
  job/syntax.c job/tools.c)
target_link_libraries(lo2s-run PRIVATE lo2s_collector_options lo2s_rank_folders)
add_custom_command(TARGET lo2s-run POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink lo2s-run $<TARGET_FILE_DIR:lo2s-run>/lo2s)
