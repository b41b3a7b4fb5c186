add_library(lo2s_elf_file STATIC cfi_signing.c cfi_table.c elf_file.c)
# libunwind exports _Unwind_*. With libgcc_s before it, it does not get a C++ plugin's exceptions.
target_link_libraries(lo2s_elf_file PUBLIC lo2s_base PkgConfig::DW PkgConfig::ELF
  -Wl,--push-state,--no-as-needed,-lgcc_s,--pop-state PkgConfig::UNWIND)

add_library(lo2s_symbols STATIC
  binary.c debug_file.c debug_info.c debug_server.c disassembler.c frames.c functions.c line_table.c
  names.c package.c perf_map.c ranges.c sections.c signatures.c symbol_table.c unit.c
  machine_code.c traits.c ${LO2S_ARCH_FOLDER}/assembly.c ${LO2S_ARCH_FOLDER}/references.c)
target_link_libraries(lo2s_symbols PUBLIC lo2s_base lo2s_elf_file PkgConfig::ZLIB)
target_include_directories(lo2s_symbols SYSTEM PRIVATE
  ${CAPSTONE_INCLUDE_DIRS} ${DEBUGINFOD_INCLUDE_DIRS})
if(IBERTY_FOUND)
  target_include_directories(lo2s_symbols SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
  target_link_libraries(lo2s_symbols PUBLIC ${IBERTY_LIBRARY})
endif()
if(LZMA_FOUND)
  target_link_libraries(lo2s_symbols PUBLIC PkgConfig::LZMA)
endif()
if(DEFLATE_FOUND)
  target_link_libraries(lo2s_symbols PUBLIC PkgConfig::DEFLATE)
endif()
if(ZSTD_FOUND)
  target_link_libraries(lo2s_symbols PUBLIC PkgConfig::ZSTD)
endif()
