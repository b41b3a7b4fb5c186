# The static library, where there is one, costs a run that does not use it no time to load.
pkg_check_modules(BPF libbpf>=1.0)
find_library(BPF_LIBRARY NAMES libbpf.a bpf HINTS ${BPF_LIBRARY_DIRS})
find_program(BPF_CLANG clang)
if(BPF_FOUND AND BPF_LIBRARY AND BPF_CLANG)
  set(BPF_USABLE TRUE)
  # For the BPF target, clang does not look where the host keeps asm/types.h.
  set(bpf_includes ${BPF_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM bpf_includes PREPEND -idirafter)
  set(BPF_COMPILE ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -I${PROJECT_SOURCE_DIR} ${bpf_includes}
    -DTARGET_${CMAKE_SYSTEM_PROCESSOR})
  trial_run(BPF_USABLE ${BPF_COMPILE} -c collectors/bpf_io/probe.bpf.c -o ${trial_folder}/probe.o)
endif()
lo2s_feature(libbpf BPF_USABLE "even root gets no I/O of static programs and of -p"
  TARGET lo2s_collectors
  SOURCES collectors/bpf_io/probe.c INCLUDES ${BPF_INCLUDE_DIRS} DEFINES PROBE_OBJECT=LO2S_VERSION
  LIBRARIES ${BPF_LIBRARY} ${ELF_LINK_LIBRARIES} ${ZLIB_LINK_LIBRARIES}
  SYMBOLS bpf_object__load bpf_map__set_initial_value ring_buffer__new)

add_collector(bpf_io bpf_io.c needs_bpf.c)
target_link_libraries(lo2s_collectors PRIVATE PkgConfig::ELF)
if(NOT BPF_USABLE)
  target_sources(lo2s_collectors PRIVATE probe_absent.c)
  return()
endif()

target_sources(lo2s_collectors PRIVATE probe.c)
target_link_libraries(lo2s_collectors PRIVATE ${BPF_LIBRARY} PkgConfig::ELF PkgConfig::ZLIB)

set(object ${CMAKE_CURRENT_BINARY_DIR}/probe.bpf.o)
add_custom_command(OUTPUT ${object}
  COMMAND ${BPF_COMPILE} -Wall -Wextra -Wno-gnu $<$<BOOL:${LO2S_WERROR}>:-Werror>
    -c ${CMAKE_CURRENT_SOURCE_DIR}/probe.bpf.c -o ${object}
  DEPENDS probe.bpf.c kernel.bpf.h processes.bpf.h messages.h ${LO2S_ARCH_FOLDER}/kernel.bpf.h
  COMMAND_EXPAND_LISTS)
add_custom_target(lo2s_bpf_program DEPENDS ${object})
add_dependencies(lo2s_collectors lo2s_bpf_program)
set_source_files_properties(probe.c TARGET_DIRECTORY lo2s_collectors PROPERTIES
  OBJECT_DEPENDS ${object} COMPILE_DEFINITIONS PROBE_OBJECT="${object}")
