add_library(lo2s_options STATIC general.c help.c identity.c kernel_metrics.c option_text.c parse.c
  rank_settings.c table.c trace_name.c value.c)
target_link_libraries(lo2s_options PUBLIC lo2s_base)
