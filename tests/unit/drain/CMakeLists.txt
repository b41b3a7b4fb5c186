add_library(test_rig STATIC rig.c long_run.c)
target_link_libraries(test_rig PUBLIC lo2s_drain)

lo2s_unit_test(drain test_rig)
lo2s_unit_test(folding test_rig)

add_executable(long_run ${PROJECT_SOURCE_DIR}/tests/bench/long_run.c)
target_link_libraries(long_run PRIVATE test_rig)
