lo2s_unit_test(names lo2s_symbols)
lo2s_unit_test(perf_map lo2s_symbols)
lo2s_unit_test(symbols lo2s_symbols ${CMAKE_DL_LIBS})
target_compile_definitions(test_symbols PRIVATE FIXTURES="${CMAKE_CURRENT_BINARY_DIR}/")

# symbols_fixture(NAME FLAG...) builds fixture.c as the library NAME.so.
function(symbols_fixture name)
  add_library(${name} MODULE fixture.c)
  target_compile_options(${name} PRIVATE -O2 -g -fomit-frame-pointer -fno-sanitize=all ${ARGN})
  target_link_options(${name} PRIVATE -fno-sanitize=all -Wl,--build-id)
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(test_symbols ${name})
endfunction()

symbols_fixture(symbols_plain)
symbols_fixture(symbols_dwarf4 -gdwarf-4)
add_custom_command(TARGET symbols_plain POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E env OBJCOPY=${CMAKE_OBJCOPY}
    sh ${CMAKE_CURRENT_SOURCE_DIR}/derive_fixtures.sh symbols_plain.so
  VERBATIM)
