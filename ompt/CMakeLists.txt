target_sources(lo2s_preload PRIVATE emit.c
  gomp/locks.c gomp/parallel.c gomp/runtime.c gomp/tasks.c gomp/worksharing.c)
if(OMPT_HEADER)
  # A copy, since the header's own folder holds clang's stddef.h, which gcc cannot use.
  configure_file(${OMPT_HEADER} include/omp-tools.h COPYONLY)
  target_include_directories(lo2s_preload SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
  target_sources(lo2s_preload PRIVATE other_tool.c tool.c)
endif()
