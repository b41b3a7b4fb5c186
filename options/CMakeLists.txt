add_library(lo2s_options STATIC
  dump.c help.c identity.c kernel_metrics.c option_text.c parse.c table.c trace_name.c value.c)
target_compile_definitions(lo2s_options PRIVATE LO2S_FEATURES="${LO2S_FEATURES}")
target_link_libraries(lo2s_options PUBLIC lo2s_base)
