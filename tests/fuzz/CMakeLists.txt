set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The test is a short seeded run. Start the program without arguments for an endless one.
function(lo2s_fuzzer name runs)
  add_executable(fuzz_${name} fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_test(NAME fuzz_${name}
    COMMAND fuzz_${name} -seed=1 -runs=${runs} -max_len=1024 -len_control=0 -verbosity=0)
endfunction()

lo2s_fuzzer(spool 400 lo2s_convert)
lo2s_fuzzer(rings 10000 test_rig)
