add_library(lo2s_common STATIC
  clock_map.c log.c memory.c procfs.c shell_word.c string_set.c table.c)
