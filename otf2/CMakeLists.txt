add_library(lo2s_archive STATIC archive.c)
target_link_libraries(lo2s_archive PUBLIC lo2s_base PkgConfig::OTF2)
