# Every file is taken, so that a new analysis needs no line here.
file(GLOB_RECURSE analyses CONFIGURE_DEPENDS analysis/*.c)
add_library(lo2s_report_analysis STATIC ${analyses})
target_link_libraries(lo2s_report_analysis PUBLIC lo2s_reader m)

add_subdirectory(output)

add_executable(lo2s-report main.c merged_input.c scratch_folder.c)
target_link_libraries(lo2s-report PRIVATE lo2s_report_html lo2s_pairing)
