if(NOT CUPTI_USABLE)
  return()
endif()

add_library(lo2s_cupti MODULE
  activities.c call_roles.c calls.c flush.c injection.c ${tool_sources})
target_link_libraries(lo2s_cupti PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
# CUPTI and a thread run its code until the process ends.
target_link_options(lo2s_cupti PRIVATE "LINKER:-z,now,-z,defs,-z,nodelete")

use_cupti(lo2s_cupti)
