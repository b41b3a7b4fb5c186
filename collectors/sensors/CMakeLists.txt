target_sources(lo2s_collectors PRIVATE inputs.c sensors.c)
if(SENSORS_INCLUDE_DIR)
  target_include_directories(lo2s_collectors SYSTEM PRIVATE ${SENSORS_INCLUDE_DIR})
endif()
