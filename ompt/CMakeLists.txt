target_sources(lo2s_preload PRIVATE emit.c tasks.c teams.c
  gomp/locks.c gomp/parallel.c gomp/runtime.c gomp/schedule.c gomp/tasks.c gomp/worksharing.c)
if(OMPT_HEADER)
  # A copy, since the header's own folder holds clang's stddef.h, which gcc cannot use.
  configure_file(${OMPT_HEADER} include/omp-tools.h COPYONLY)
  target_include_directories(lo2s_preload SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
  target_sources(lo2s_preload PRIVATE libomptarget.c other_tool.c target.c tool.c
    llvm/fork.c llvm/loops.c)

  # In a folder of its own, or ldconfig would offer it to every program under its soname.
  add_library(omp_alias MODULE alias.c)
  target_link_options(omp_alias PRIVATE "LINKER:-soname,libomp.so,--auxiliary,libomp.so.5")
  set_property(TARGET omp_alias PROPERTY LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lo2s)
  install(TARGETS omp_alias DESTINATION lib/lo2s COMPONENT main)
endif()
