add_library(lo2s_unwind STATIC
  address_space.c blocked.c cfi.c dso.c go.c mapped_file.c rule_cache.c unwind.c ${LO2S_ARCH_FOLDER}/unwind.c)
target_link_libraries(lo2s_unwind PUBLIC lo2s_base lo2s_symbols)
