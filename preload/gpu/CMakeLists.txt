# For the libraries that the vendors' runtimes load.
set(tool_sources ${CMAKE_CURRENT_SOURCE_DIR}/flusher.c ${CMAKE_CURRENT_SOURCE_DIR}/port.c)
add_subdirectory(nvidia)
add_subdirectory(amd)
