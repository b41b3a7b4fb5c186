add_library(lo2s_rocprofiler MODULE
  activity.c buffering.c calls.c kernel_names.c tool.c ${tool_sources}
  ${PROJECT_SOURCE_DIR}/base/clock_map.c)
target_link_libraries(lo2s_rocprofiler PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
# Its thread may outlive a dlclose.
target_link_options(lo2s_rocprofiler PRIVATE "LINKER:-z,now,-z,defs,-z,nodelete,--as-needed")
