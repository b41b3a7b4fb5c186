target_sources(lo2s_collectors PRIVATE event.c generic.c libpfm.c open.c presets.c resolve.c
  sysfs.c)

find_path(LIBPFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h)
lo2s_feature(libpfm LIBPFM_INCLUDE_DIR "events cannot have the processor manuals' names"
  TARGET lo2s_collectors LAZY pfm
  SOURCES collectors/events/libpfm.c INCLUDES ${LIBPFM_INCLUDE_DIR})
find_path(PAPI_INCLUDE_DIR papi.h)
if(PAPI_INCLUDE_DIR AND LIBPFM_INCLUDE_DIR)
  set(PAPI_USABLE TRUE)
endif()
lo2s_feature(papi PAPI_USABLE "events cannot be PAPI presets"
  TARGET lo2s_collectors LAZY papi
  SOURCES collectors/events/presets.c INCLUDES ${PAPI_INCLUDE_DIR} ${LIBPFM_INCLUDE_DIR})
