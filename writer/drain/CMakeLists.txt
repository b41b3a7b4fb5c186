file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(lo2s_drain STATIC ${sources})
target_link_libraries(lo2s_drain PUBLIC lo2s_base lo2s_spool lo2s_symbols lo2s_unwind)
