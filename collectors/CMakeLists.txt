add_library(lo2s_helper STATIC helper.c)
target_link_libraries(lo2s_helper PUBLIC lo2s_base)
# Apart from the collectors' code, as lo2s-run links it too.
add_library(lo2s_collector_options STATIC options.c)
target_link_libraries(lo2s_collector_options PUBLIC lo2s_options)
add_library(lo2s_collectors STATIC collection.c polling.c sink.c table.c)
target_link_libraries(lo2s_collectors PUBLIC lo2s_helper lo2s_collector_options)

# Enters NAME_options, from the calling folder's options.c, into option_groups.
function(add_option_group name)
  target_sources(lo2s_collector_options PRIVATE options.c)
  set_property(GLOBAL APPEND_STRING PROPERTY lo2s_option_groups "X(${name})")
endfunction()

# add_collector(NAME SOURCE...) enters NAME_collector into collector_table, with any options.c.
function(add_collector name)
  target_sources(lo2s_collectors PRIVATE ${ARGN})
  set_property(GLOBAL APPEND_STRING PROPERTY lo2s_collectors "X(${name})")
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/options.c)
    add_option_group(${name})
  endif()
endfunction()

# Collectors start in this order, and --help and --check list them in it. The folders events,
# counters and tracefs hold what several of them share.
add_subdirectory(events)
add_subdirectory(perf)
add_subdirectory(accelerators)
add_subdirectory(nec)
add_subdirectory(counters)
add_subdirectory(system)
add_subdirectory(bpf_io)
add_subdirectory(tracefs)
add_subdirectory(tracepoints)
add_subdirectory(syscalls)
add_subdirectory(block_io)
add_subdirectory(system_counters)
add_subdirectory(energy)
add_subdirectory(sensors)
add_subdirectory(x86_adapt)
add_subdirectory(plugins)

get_property(names GLOBAL PROPERTY lo2s_option_groups)
set_property(SOURCE options.c PROPERTY COMPILE_DEFINITIONS OPTION_GROUPS=${names})
get_property(names GLOBAL PROPERTY lo2s_collectors)
set_property(SOURCE table.c PROPERTY COMPILE_DEFINITIONS COLLECTORS=${names})
