add_library(lo2s_report_output STATIC
  folded.c json.c request.c terminal.c text.c text_table.c
  exports/otf2_regions.c exports/perfetto.c exports/slices.c)
target_link_libraries(lo2s_report_output PUBLIC lo2s_report_analysis lo2s_archive)

add_subdirectory(html)
