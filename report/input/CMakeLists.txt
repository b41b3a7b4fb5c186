add_library(lo2s_report_input STATIC definitions.c implied.c lane.c records.c stream.c trace.c)
target_link_libraries(lo2s_report_input PUBLIC lo2s_base PkgConfig::OTF2 m)
