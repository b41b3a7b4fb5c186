add_library(lo2s_report_formats STATIC
  cpus.c folded.c json.c json_accelerators.c json_profile.c printer.c ranks.c short_names.c
  terminal.c text.c text_accelerators.c text_counters.c text_energy.c text_kernel_events.c
  text_profile.c text_resources.c)
target_link_libraries(lo2s_report_formats PUBLIC lo2s_report_analysis m)
