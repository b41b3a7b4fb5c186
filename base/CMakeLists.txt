add_library(lo2s_base STATIC
  clock_map.c folders.c hash_map.c installation.c json_writer.c lazy_library.c log.c
  mapping.c memory.c nearest.c procfs.c shell_word.c string_set.c)
target_link_libraries(lo2s_base PUBLIC ${CMAKE_DL_LIBS} Threads::Threads)
