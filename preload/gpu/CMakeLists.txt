# The libraries that the vendors' runtimes load. Their threads may outlive a dlclose.
function(add_gpu_library name)
  add_library(${name} MODULE tracer.c ${ARGN})
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  target_link_options(${name} PRIVATE "LINKER:-z,now,-z,defs,-z,nodelete,--as-needed")
endfunction()

add_gpu_library(lo2s_rocprofiler amd/activity.c amd/kernel_names.c amd/tool.c
  ${PROJECT_SOURCE_DIR}/base/clock_map.c)
if(CUPTI_USABLE)
  add_gpu_library(lo2s_cupti nvidia/activities.c nvidia/call_roles.c nvidia/errors.c
    nvidia/injection.c)
  use_cupti(lo2s_cupti)
endif()
