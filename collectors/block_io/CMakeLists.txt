target_sources(lo2s_collectors PRIVATE block_io.c requests.c)
