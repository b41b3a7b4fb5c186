target_sources(lo2s_collectors PRIVATE
  config.c config_json.c config_ldmsd.c config_text.c ldmsd_syntax.c system_counters.c)
target_include_directories(lo2s_collectors SYSTEM PRIVATE ${JANSSON_INCLUDE_DIRS})
target_link_libraries(lo2s_collectors PUBLIC lo2s_events)
