file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(lo2s_convert STATIC ${sources})
target_link_libraries(lo2s_convert PUBLIC lo2s_spool lo2s_symbols lo2s_archive)
