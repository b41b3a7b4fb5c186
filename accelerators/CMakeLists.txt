# Each back end's folder adds to this target what the writer needs of it.
add_library(lo2s_backends STATIC openmp.c table.c)
target_link_libraries(lo2s_backends PUBLIC lo2s_common)
add_subdirectory(nvidia)
add_subdirectory(amd)
