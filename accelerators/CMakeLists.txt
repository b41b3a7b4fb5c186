# Each back end's folder adds to this target what the writer needs of it.
add_library(lo2s_backends STATIC openmp.c table.c)
target_link_libraries(lo2s_backends PUBLIC lo2s_common)
# For the libraries that the vendors' runtimes load.
set(tool_sources ${CMAKE_CURRENT_SOURCE_DIR}/flusher.c ${CMAKE_CURRENT_SOURCE_DIR}/port.c)
add_subdirectory(nvidia)
add_subdirectory(amd)
