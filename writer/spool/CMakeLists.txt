add_library(lo2s_spool STATIC block.c output.c reader.c writer.c)
target_link_libraries(lo2s_spool PUBLIC lo2s_common PkgConfig::ZLIB Threads::Threads)
