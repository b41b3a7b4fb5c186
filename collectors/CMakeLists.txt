# Each collector's folder adds its sources and libraries to this target.
add_library(lo2s_collectors STATIC table.c)
target_link_libraries(lo2s_collectors PUBLIC lo2s_common)
