add_library(test_rig STATIC rig.c)
target_link_libraries(test_rig PUBLIC lo2s_drain)

lo2s_unit_test(drain test_rig)
