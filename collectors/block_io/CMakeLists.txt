add_collector(block_io block_io.c requests.c)
