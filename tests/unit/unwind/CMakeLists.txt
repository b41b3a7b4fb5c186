# unwind_fixture(NAME SOURCE FLAG...) builds a program as optimised code without frame pointers.
function(unwind_fixture name source)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O2 -g -fomit-frame-pointer -fno-sanitize=all ${ARGN})
  target_link_options(${name} PRIVATE -fno-sanitize=all -pthread -Wl,--build-id ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(test_unwind ${name})
  add_dependencies(test_address_space ${name})
endfunction()

foreach(test unwind address_space)
  lo2s_unit_test(${test} lo2s_unwind lo2s_symbols)
  target_compile_definitions(test_${test} PRIVATE FIXTURES="${CMAKE_CURRENT_BINARY_DIR}/")
endforeach()
unwind_fixture(unwind_dynamic fixture.c)
unwind_fixture(unwind_debug_frame fixture.c -fno-asynchronous-unwind-tables)
unwind_fixture(unwind_bad_cfi bad_cfi.c -fno-asynchronous-unwind-tables)

include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS -static)
check_c_source_compiles("int main(void) { return 0; }" CAN_LINK_STATICALLY)
if(CAN_LINK_STATICALLY)
  unwind_fixture(unwind_static fixture.c -static)
endif()

find_program(GO_PROGRAM go)
if(GO_PROGRAM)
  add_custom_command(OUTPUT unwind_go DEPENDS fixture.go
    COMMAND ${CMAKE_COMMAND} -E env GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache
      GOARCH=$<IF:$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>,arm64,amd64>
      ${GO_PROGRAM} build "-ldflags=-s -w" -o unwind_go ${CMAKE_CURRENT_SOURCE_DIR}/fixture.go
    VERBATIM)
  add_custom_target(unwind_go_fixture DEPENDS unwind_go)
  add_dependencies(test_unwind unwind_go_fixture)
endif()
