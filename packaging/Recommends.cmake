# Read by cpack: recommends the packages that hold the libraries loaded at their first use.
foreach(link ${CPACK_LO2S_LAZY_LIBRARIES})
  get_filename_component(library ${link} REALPATH)
  # By name, as dpkg may know under /lib what really is in /usr/lib.
  get_filename_component(name ${library} NAME)
  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([^:]+):")
    list(APPEND packages ${CMAKE_MATCH_1})
  else()
    message(WARNING "No package holds ${library}, so none is recommended for it")
  endif()
endforeach()
list(JOIN packages ", " CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS)
