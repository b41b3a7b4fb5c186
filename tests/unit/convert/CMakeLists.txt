add_library(test_readback STATIC readback.c)
target_link_libraries(test_readback PUBLIC lo2s_convert PkgConfig::CMOCKA)

lo2s_unit_test(convert test_readback)
lo2s_unit_test(recover test_readback)
lo2s_unit_test(activities lo2s_convert)
lo2s_unit_test(convert_text lo2s_convert)
# It looks up its own lines, whatever the build type.
target_compile_options(test_convert PRIVATE -g)
