add_collector(sensors sensors.c)

find_path(SENSORS_INCLUDE_DIR sensors/sensors.h)
lo2s_feature(libsensors SENSORS_INCLUDE_DIR "-S is unavailable"
  TARGET lo2s_collectors LAZY sensors
  SOURCES collectors/sensors/sensors.c INCLUDES ${SENSORS_INCLUDE_DIR})
