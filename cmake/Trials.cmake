# Tries optional libraries with the compiler. Nothing is cached, as packages come and go.

set(trial_folder ${PROJECT_BINARY_DIR}/trials)
set(trial_log ${trial_folder}/failures.log)
file(REMOVE_RECURSE ${trial_folder})
file(MAKE_DIRECTORY ${trial_folder})

# Runs a command. If that fails, its output is logged and the variable `usable` becomes false.
function(trial_run usable)
  if(NOT ${usable})
    return()
  endif()
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status EQUAL 0)
    string(JOIN " " command ${ARGN})
    file(APPEND ${trial_log} "${command}\n${output}\n")
    set(${usable} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Compiles our own SOURCES against the library, so that the trial asks for what the build will.
# Links a program that calls the SYMBOLS with the LIBRARIES.
function(trial_build usable)
  cmake_parse_arguments(PARSE_ARGV 1 trial "" "" "SOURCES;INCLUDES;DEFINES;LIBRARIES;SYMBOLS")
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
  set(compiler ${CMAKE_C_COMPILER} ${flags})
  set(includes ${trial_INCLUDES} ${OTF2_INCLUDE_DIRS} ${ELF_INCLUDE_DIRS} ${DW_INCLUDE_DIRS}
    ${ZLIB_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR} ${trial_folder})
  list(TRANSFORM includes PREPEND -I)
  list(TRANSFORM trial_DEFINES PREPEND -D)
  trial_run(${usable} ${compiler} -std=gnu11 -fsyntax-only -Werror=implicit-function-declaration
    -D_GNU_SOURCE "-DLO2S_VERSION=\"\"" ${trial_DEFINES} ${includes} ${trial_SOURCES})

  if(trial_SYMBOLS)
    # CMake refuses an imported target with a folder that does not exist.
    foreach(folder ${trial_INCLUDES})
      trial_run(${usable} test -d ${folder})
    endforeach()
    list(JOIN trial_SYMBOLS "(void), " declarations)
    list(JOIN trial_SYMBOLS "() + " calls)
    file(WRITE ${trial_folder}/link.c
      "int ${declarations}(void);\nint main(void) { return ${calls}(); }\n")
    separate_arguments(link_flags NATIVE_COMMAND "${CMAKE_EXE_LINKER_FLAGS}")
    trial_run(${usable} ${compiler} ${link_flags} ${trial_folder}/link.c -o ${trial_folder}/link
      ${trial_LIBRARIES})
  endif()
  set(${usable} ${${usable}} PARENT_SCOPE)
endfunction()

# Whether find_package(MPI) can be called, with the settings that it would have here.
function(trial_find_mpi usable)
  get_cmake_property(names CACHE_VARIABLES)
  list(FILTER names INCLUDE REGEX "^MPI")
  set(settings "")
  foreach(name ${names} CMAKE_C_COMPILER CMAKE_C_FLAGS CMAKE_EXE_LINKER_FLAGS CMAKE_PREFIX_PATH
      CMAKE_MAKE_PROGRAM CMAKE_TOOLCHAIN_FILE)
    if(DEFINED ${name})
      string(APPEND settings "set(${name} [==[${${name}}]==] CACHE STRING \"\")\n")
    endif()
  endforeach()
  file(WRITE ${trial_folder}/mpi_settings.cmake "${settings}")
  trial_run(${usable} ${CMAKE_COMMAND} -G ${CMAKE_GENERATOR} -C ${trial_folder}/mpi_settings.cmake
    -S cmake/mpi_trial -B ${trial_folder}/mpi)
  set(${usable} ${${usable}} PARENT_SCOPE)
endfunction()
