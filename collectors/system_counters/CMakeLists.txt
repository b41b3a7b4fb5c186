add_collector(system_counters config.c config_json.c config_ldmsd.c config_load.c config_text.c
  ldmsd_syntax.c system_counters.c)

pkg_check_modules(JANSSON jansson>=2.7)
lo2s_feature(jansson JANSSON_FOUND "--system-config is unavailable"
  TARGET lo2s_collectors LAZY jansson
  SOURCES collectors/system_counters/config_json.c INCLUDES ${JANSSON_INCLUDE_DIRS})
