foreach(folder spool symbols unwind drain convert collection main)
  add_subdirectory(${folder})
endforeach()
