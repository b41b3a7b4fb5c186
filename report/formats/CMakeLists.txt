add_library(lo2s_report_formats STATIC
  folded.c json.c printer.c terminal.c text.c text_counters.c
  text_profile.c text_resources.c)
target_link_libraries(lo2s_report_formats PUBLIC lo2s_report_analysis m)
