set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "lo2s <lo2s@lo2s.invalid>" CACHE STRING "The package's maintainer")
set(CPACK_DEBIAN_MAIN_DESCRIPTION
  "Records call stacks, scheduling, OpenMP and file I/O of unmodified programs,
without root, and reports the lines that cost the most time.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS otf2-tools)

# The merger for MPI is a package of its own, so that the rest does not depend on MPI.
set(CPACK_DEB_COMPONENT_INSTALL ON)
# Named even if there is only one, or cpack would ignore its settings.
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME lo2s)
set(CPACK_DEBIAN_MPI_PACKAGE_NAME lo2s-mpi)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "lo2s (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_DESCRIPTION "Lets lo2s-merge divide its inputs among the ranks of an MPI job.")

# dpkg-shlibdeps cannot see the libraries that are loaded at their first use.
get_property(lazy_libraries GLOBAL PROPERTY lo2s_lazy_libraries)
foreach(library ${lazy_libraries})
  find_library(LAZY_${library} ${library})
  mark_as_advanced(LAZY_${library})
  if(LAZY_${library})
    list(APPEND CPACK_LO2S_LAZY_LIBRARIES ${LAZY_${library}})
  endif()
endforeach()
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/Recommends.cmake)

include(CPack)
