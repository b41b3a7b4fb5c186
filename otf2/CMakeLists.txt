add_library(lo2s_archive STATIC archive.c)
target_link_libraries(lo2s_archive PUBLIC lo2s_base PkgConfig::OTF2)

# Without OTF2, which lo2s-run does not load.
add_library(lo2s_rank_folders STATIC rank_folders.c)
target_link_libraries(lo2s_rank_folders PUBLIC lo2s_base)

add_library(lo2s_reader STATIC
  batch.c decoders.c definitions.c files.c interleaver.c location_reader.c reader.c records.c
  references.c shards.c stream.c trace.c)
target_link_libraries(lo2s_reader PUBLIC lo2s_rank_folders PkgConfig::OTF2 m)

add_library(lo2s_pairing STATIC causality.c foreign_clocks.c pairing.c)
target_link_libraries(lo2s_pairing PUBLIC lo2s_reader)
