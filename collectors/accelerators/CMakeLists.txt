add_collector(accelerators accelerators.c amd.c nvidia.c)
if(CUPTI_USABLE)
  use_cupti(lo2s_collectors)
endif()
