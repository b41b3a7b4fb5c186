add_collector(plugins plugins.c variables.c)

add_executable(lo2s-plugin-host host.c)
target_link_libraries(lo2s-plugin-host PRIVATE lo2s_helper)
add_dependencies(lo2s_collectors lo2s-plugin-host)
