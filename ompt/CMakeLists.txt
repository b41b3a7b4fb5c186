target_sources(lo2s_preload PRIVATE emit.c)
if(OMPT_HEADER)
  # A copy, since the header's own folder holds clang's stddef.h, which gcc cannot use.
  configure_file(${OMPT_HEADER} include/omp-tools.h COPYONLY)
  target_include_directories(lo2s_preload SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
  target_sources(lo2s_preload PRIVATE tool.c)
endif()
