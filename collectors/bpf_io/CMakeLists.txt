add_library(lo2s_syscall_io STATIC forecast.c syscall_io.c translate.c)
target_link_libraries(lo2s_syscall_io PUBLIC lo2s_base PRIVATE PkgConfig::ELF)
if(NOT BPF_USABLE)
  target_sources(lo2s_syscall_io PRIVATE probe_absent.c)
  return()
endif()

set(object ${CMAKE_CURRENT_BINARY_DIR}/probe.bpf.o)
add_custom_command(OUTPUT ${object}
  COMMAND ${BPF_COMPILE} -Wall -Wextra -Wno-gnu $<$<BOOL:${LO2S_WERROR}>:-Werror>
    -c ${CMAKE_CURRENT_SOURCE_DIR}/probe.bpf.c -o ${object}
  DEPENDS probe.bpf.c kernel.bpf.h members.bpf.h messages.h COMMAND_EXPAND_LISTS)
target_sources(lo2s_syscall_io PRIVATE probe.c shapes.c)
set_source_files_properties(probe.c PROPERTIES
  OBJECT_DEPENDS ${object} COMPILE_DEFINITIONS PROBE_OBJECT="${object}")
target_include_directories(lo2s_syscall_io PRIVATE ${BPF_INCLUDE_DIRS})
target_link_libraries(lo2s_syscall_io PRIVATE ${BPF_LIBRARY} PkgConfig::ELF PkgConfig::ZLIB)
