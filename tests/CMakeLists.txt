add_subdirectory(unit)
if(LO2S_FUZZ)
  add_subdirectory(fuzz)
endif()
