add_library(lo2s_common STATIC
  cgroup.c clock_map.c installation.c json_writer.c lazy_library.c loadable_path.c log.c memory.c
  nearest.c option_text.c procfs.c shell_word.c string_set.c table.c)
target_link_libraries(lo2s_common PUBLIC ${CMAKE_DL_LIBS} Threads::Threads)

add_subdirectory(events)

add_library(lo2s_archive STATIC otf2/archive.c)
target_link_libraries(lo2s_archive PUBLIC lo2s_common PkgConfig::OTF2 Threads::Threads)
