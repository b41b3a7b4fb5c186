foreach(folder spool symbols unwind drain convert main)
  add_subdirectory(${folder})
endforeach()
