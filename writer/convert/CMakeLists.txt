add_library(lo2s_convert STATIC
  activities.c contexts.c convert.c definitions.c definitions_code.c definitions_io.c
  definitions_locations.c definitions_run.c events_io.c events_openmp.c events_regions.c
  events_stream.c folder.c global_definitions.c instructions.c io_matching.c location.c metrics.c
  properties.c python.c remarks.c sites.c summary.c system_tree.c text.c work.c)
target_link_libraries(lo2s_convert
  PUBLIC lo2s_spool lo2s_symbols lo2s_archive)
