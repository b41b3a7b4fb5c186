add_library(lo2s_sink STATIC sink.c)
target_link_libraries(lo2s_sink PUBLIC lo2s_base Threads::Threads)

add_library(lo2s_collection STATIC collection.c)
target_link_libraries(lo2s_collection PUBLIC lo2s_collectors lo2s_sink)
