add_collector(nec nec.c)

add_executable(lo2s-nec-reader reader_main.c)
target_link_libraries(lo2s-nec-reader PRIVATE lo2s_helper)
add_dependencies(lo2s_collectors lo2s-nec-reader)
