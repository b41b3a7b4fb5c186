cmake_minimum_required(VERSION 3.18)
project(lo2s VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Linux performance tracer that writes OTF2")

option(LO2S_WERROR "Treat warnings as errors" OFF)
option(LO2S_TESTS "Build the unit tests, where cmocka is installed" ON)
option(LO2S_FUZZ "Build the fuzzers; needs clang" OFF)
set(LO2S_SANITIZE "" CACHE STRING "Sanitizers for all but the preloaded library: address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The programs find each other by relative path, in the build tree as in an installation.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Libraries outside the system's folders, as OTF2 is on a cluster, are then found without a module.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON CACHE BOOL "Keep the folders of libraries as run paths")

set(LO2S_ARCH_FOLDER ${PROJECT_SOURCE_DIR}/arch/${CMAKE_SYSTEM_PROCESSOR})
if(NOT EXISTS ${LO2S_ARCH_FOLDER})
  message(FATAL_ERROR "lo2s supports x86_64 and aarch64, but not ${CMAKE_SYSTEM_PROCESSOR}")
endif()

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE LO2S_VERSION="${PROJECT_VERSION}")
add_compile_options(-fsigned-char -Wall -Wextra -Wconversion $<$<BOOL:${LO2S_WERROR}>:-Werror>)
include(cmake/Dependencies.cmake)

foreach(file lo2s.h lo2s_muse.h lo2s_plugin.h lo2s.f90)
  configure_file(include/${file} include/${file} COPYONLY)
endforeach()
# Where an installation has it, for the tutorial.
configure_file(examples/imbalance.c share/doc/lo2s/examples/imbalance.c COPYONLY)

# Before the sanitizer flags: these libraries are loaded into programs built without them.
add_subdirectory(preload)
add_subdirectory(preload/gpu)

if(LO2S_SANITIZE)
  add_compile_options(-fsanitize=${LO2S_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${LO2S_SANITIZE})
endif()

if(LO2S_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

foreach(folder base options otf2 collectors writer launcher report merge)
  add_subdirectory(${folder})
endforeach()
# Only now, as the collectors add features of their own.
get_property(features GLOBAL PROPERTY lo2s_features)
target_compile_definitions(lo2s_options PRIVATE LO2S_FEATURES="${features}")
include(cmake/Install.cmake)
if(LO2S_TESTS AND CMOCKA_FOUND)
  enable_testing()
  add_subdirectory(tests)
endif()
