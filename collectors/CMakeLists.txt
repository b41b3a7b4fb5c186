add_library(lo2s_helper STATIC helper.c)
target_link_libraries(lo2s_helper PUBLIC lo2s_base)
# Apart from the collectors' code, as lo2s-run links it too.
add_library(lo2s_collector_options STATIC options.c)
target_link_libraries(lo2s_collector_options PUBLIC lo2s_options)
add_library(lo2s_collectors STATIC collection.c polling.c sink.c table.c)
target_link_libraries(lo2s_collectors PUBLIC lo2s_helper lo2s_collector_options)

# add_collector(NAME SOURCE...) enters NAME_collector into collector_table.
function(add_collector name)
  target_sources(lo2s_collectors PRIVATE ${ARGN})
  set_property(GLOBAL APPEND_STRING PROPERTY lo2s_collectors "X(${name})")
endfunction()

# Collectors start in this order, and --help and --check list them in it. The folders events,
# counters and tracefs hold what several of them share.
foreach(folder events perf accelerators nec counters system bpf_io tracefs tracepoints syscalls
    block_io system_counters energy sensors x86_adapt plugins)
  add_subdirectory(${folder})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/options.c)
    target_sources(lo2s_collector_options PRIVATE ${folder}/options.c)
    string(APPEND option_groups "X(${folder})")
  endif()
endforeach()
set_property(SOURCE options.c PROPERTY COMPILE_DEFINITIONS OPTION_GROUPS=${option_groups})
get_property(names GLOBAL PROPERTY lo2s_collectors)
set_property(SOURCE table.c PROPERTY COMPILE_DEFINITIONS COLLECTORS=${names})
