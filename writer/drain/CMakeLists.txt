add_library(lo2s_drain STATIC
  catalog.c descriptors.c drain.c io.c openmp.c samples.c tasks.c timeline.c)
target_link_libraries(lo2s_drain PUBLIC lo2s_common lo2s_spool lo2s_unwind)
