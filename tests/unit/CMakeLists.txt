set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# cmocka passes every test a state that few need.
add_compile_options(-Wno-unused-parameter)

# lo2s_unit_test(NAME LIBRARY...) builds and registers test_NAME.c of the calling folder.
function(lo2s_unit_test name)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE ${ARGN} PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

foreach(part block_io collection base events options unwind symbols spool convert drain perf preload html otf2 report system_counters)
  add_subdirectory(${part})
endforeach()
