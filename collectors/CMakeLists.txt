add_library(lo2s_helper STATIC helper.c)
target_link_libraries(lo2s_helper PUBLIC lo2s_base)
add_executable(lo2s-nec-reader nec/reader_main.c)
target_link_libraries(lo2s-nec-reader PRIVATE lo2s_helper)
add_executable(lo2s-plugin-host plugins/host.c)
target_link_libraries(lo2s-plugin-host PRIVATE lo2s_helper)

add_library(lo2s_collectors STATIC
  collection.c polling.c sink.c table.c
  accelerators/accelerators.c
  block_io/block_io.c block_io/requests.c
  bpf_io/bpf_io.c bpf_io/needs_bpf.c
  counters/group.c counters/losses.c counters/plan.c
  energy/energy.c energy/interface.c energy/msr.c energy/power_pmu.c energy/powercap.c
  events/event.c events/generic.c events/libpfm.c events/open.c events/presets.c events/resolve.c
  events/sysfs.c
  nec/nec.c
  perf/attach.c perf/budget.c perf/check.c perf/event_sets.c perf/losses.c perf/native_clock.c
  perf/perf.c perf/plan.c perf/records.c perf/synthesize.c perf/task_table.c perf/thread_counters.c
  plugins/plugins.c plugins/variables.c
  sensors/sensors.c
  syscalls/syscalls.c
  system/cpu_counters.c system/system.c
  system_counters/config.c system_counters/config_json.c system_counters/config_ldmsd.c
  system_counters/config_load.c system_counters/config_text.c system_counters/ldmsd_syntax.c
  system_counters/system_counters.c
  tracefs/buffers.c tracefs/tracefs.c
  tracepoints/tracepoints.c
  x86_adapt/x86_adapt.c)
target_link_libraries(lo2s_collectors PUBLIC lo2s_helper lo2s_options)
add_dependencies(lo2s_collectors lo2s-nec-reader lo2s-plugin-host)
if(CUPTI_USABLE)
  use_cupti(lo2s_collectors)
endif()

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

add_subdirectory(bpf_io)

pkg_check_modules(TRACEEVENT libtraceevent)
lo2s_feature(libtraceevent TRACEEVENT_FOUND "-t, -s and --block-io are unavailable"
  TARGET lo2s_collectors LAZY traceevent
  SOURCES collectors/tracefs/tracefs.c INCLUDES ${TRACEEVENT_INCLUDE_DIRS})

add_subdirectory(syscalls)

pkg_check_modules(JANSSON jansson>=2.7)
lo2s_feature(jansson JANSSON_FOUND "--system-config is unavailable"
  TARGET lo2s_collectors LAZY jansson
  SOURCES collectors/system_counters/config_json.c INCLUDES ${JANSSON_INCLUDE_DIRS})

find_path(SENSORS_INCLUDE_DIR sensors/sensors.h)
lo2s_feature(libsensors SENSORS_INCLUDE_DIR "-S is unavailable"
  TARGET lo2s_collectors LAZY sensors
  SOURCES collectors/sensors/sensors.c INCLUDES ${SENSORS_INCLUDE_DIR})
