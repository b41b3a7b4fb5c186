add_library(lo2s_report_exports STATIC otf2_regions.c perfetto.c slices.c)
target_link_libraries(lo2s_report_exports PUBLIC lo2s_report_formats lo2s_archive)
