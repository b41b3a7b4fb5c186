target_sources(lo2s_backends PRIVATE backend.c)
if(NOT CUPTI_USABLE)
  return()
endif()

add_library(lo2s_cupti MODULE
  activities.c call_roles.c calls.c flush.c injection.c libraries.c ${tool_sources})
target_link_libraries(lo2s_cupti PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
# CUPTI and a thread run its code until the process ends.
target_link_options(lo2s_cupti PRIVATE "LINKER:-z,now,-z,defs,-z,nodelete")

target_sources(lo2s_backends PRIVATE libraries.c)
get_filename_component(cupti_folder ${CUPTI_LIBRARY} DIRECTORY)
foreach(target lo2s_cupti lo2s_backends)
  target_include_directories(${target} SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE CUPTI_FOLDER="${cupti_folder}")
endforeach()
