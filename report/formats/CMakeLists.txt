add_library(lo2s_report_formats STATIC
  cpus.c folded.c json.c printer.c ranks.c terminal.c text.c text_counters.c text_energy.c
  json_accelerators.c text_accelerators.c text_kernel_events.c text_profile.c text_resources.c)
target_link_libraries(lo2s_report_formats PUBLIC lo2s_report_analysis m)
