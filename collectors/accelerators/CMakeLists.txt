add_collector(accelerators accelerators.c)
if(CUPTI_USABLE)
  use_cupti(lo2s_collectors)
endif()
