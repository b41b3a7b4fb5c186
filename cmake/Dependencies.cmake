find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

pkg_check_modules(OTF2 REQUIRED IMPORTED_TARGET otf2>=3.0)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(UNWIND REQUIRED IMPORTED_TARGET libunwind-generic>=1.3)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

include(${CMAKE_CURRENT_LIST_DIR}/Trials.cmake)

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka>=1.1)
if(LO2S_TESTS)
  trial_build(CMOCKA_FOUND SOURCES tests/unit/collection/test_collection.c
    INCLUDES ${CMOCKA_INCLUDE_DIRS} LIBRARIES ${CMOCKA_LINK_LIBRARIES}
    SYMBOLS _cmocka_run_group_tests)
endif()

# Defines HAVE_<NAME> as 1 or 0, and lists the feature for --version. The variable named by `found`
# becomes false with LO2S_WITH_<NAME> off, or if trial_build() fails with the other arguments.
#   TARGET name  Only this target gets HAVE_<NAME>, and it gets the INCLUDES too.
#   LAZY name    lib<name>.so is loaded at its first use, so the Debian package recommends it.
function(lo2s_feature name found without)
  cmake_parse_arguments(PARSE_ARGV 3 feature "" "TARGET;LAZY"
    "INCLUDES;SOURCES;DEFINES;LIBRARIES;SYMBOLS")
  string(TOUPPER ${name} upper)
  option(LO2S_WITH_${upper} "Use ${name} where it is found. Without it, ${without}" ON)
  if(NOT LO2S_WITH_${upper})
    set(${found} FALSE)
  endif()
  if(${found})
    trial_build(${found} SOURCES ${feature_SOURCES} INCLUDES ${feature_INCLUDES}
      DEFINES ${feature_DEFINES} HAVE_${upper}=1
      LIBRARIES ${feature_LIBRARIES} SYMBOLS ${feature_SYMBOLS})
    if(NOT ${found})
      message(STATUS "${name} is incomplete or too old; see ${trial_log}")
    endif()
  endif()
  if(${found})
    set(definition HAVE_${upper}=1)
    set_property(GLOBAL APPEND_STRING PROPERTY lo2s_features " +${name}")
    set_property(GLOBAL APPEND PROPERTY lo2s_lazy_libraries ${feature_LAZY})
  else()
    set(definition HAVE_${upper}=0)
    set(feature_INCLUDES "")
    set_property(GLOBAL APPEND_STRING PROPERTY lo2s_features " -${name}")
    message(STATUS "Building without ${name}: ${without}")
  endif()
  if(feature_TARGET)
    target_compile_definitions(${feature_TARGET} PUBLIC ${definition})
    target_include_directories(${feature_TARGET} SYSTEM PRIVATE ${feature_INCLUDES})
  else()
    add_compile_definitions(${definition})
  endif()
  set(${found} ${${found}} PARENT_SCOPE)
endfunction()

find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty)
find_library(IBERTY_LIBRARY iberty)
if(IBERTY_INCLUDE_DIR AND IBERTY_LIBRARY)
  set(IBERTY_FOUND TRUE)
endif()
lo2s_feature(libiberty IBERTY_FOUND "C++ and Rust names stay mangled"
  SOURCES writer/symbols/names.c INCLUDES ${IBERTY_INCLUDE_DIR}
  LIBRARIES ${IBERTY_LIBRARY} SYMBOLS rust_demangle cplus_demangle_v3)

pkg_check_modules(LZMA IMPORTED_TARGET liblzma)
lo2s_feature(lzma LZMA_FOUND "the compressed symbols in Fedora's and RHEL's binaries are not read"
  SOURCES writer/symbols/debug_file.c INCLUDES ${LZMA_INCLUDE_DIRS}
  LIBRARIES ${LZMA_LINK_LIBRARIES} SYMBOLS lzma_stream_buffer_decode)

file(GLOB llvm_include_dirs /usr/lib/llvm-*/lib/clang/*/include /usr/lib*/clang/*/include)
list(SORT llvm_include_dirs COMPARE NATURAL ORDER DESCENDING)
find_file(OMPT_HEADER omp-tools.h PATHS ${llvm_include_dirs})
if(EXISTS ${OMPT_HEADER})
  # A copy, since the header's own folder holds clang's stddef.h, which gcc cannot use.
  file(READ ${OMPT_HEADER} ompt_text)
  file(WRITE ${trial_folder}/omp-tools.h "${ompt_text}")
endif()
lo2s_feature(ompt OMPT_HEADER "OpenMP is not recorded on LLVM's and Intel's runtimes"
  SOURCES ompt/other_tool.c ompt/target.c ompt/tool.c)

pkg_check_modules(DEFLATE IMPORTED_TARGET libdeflate)
lo2s_feature(libdeflate DEFLATE_FOUND "compressed debug files take longer to open"
  SOURCES writer/spool/block.c writer/symbols/sections.c INCLUDES ${DEFLATE_INCLUDE_DIRS}
  DEFINES HAVE_LIBZSTD=0
  LIBRARIES ${DEFLATE_LINK_LIBRARIES} SYMBOLS libdeflate_crc32 libdeflate_zlib_decompress)

pkg_check_modules(ZSTD IMPORTED_TARGET libzstd)
lo2s_feature(libzstd ZSTD_FOUND "debug information in zstd sections is read only if elfutils can"
  SOURCES writer/symbols/sections.c INCLUDES ${ZSTD_INCLUDE_DIRS} DEFINES HAVE_LIBDEFLATE=0
  LIBRARIES ${ZSTD_LINK_LIBRARIES} SYMBOLS ZSTD_decompress)

# Of these only the headers are used. The libraries are loaded at their first use.
pkg_check_modules(CAPSTONE capstone>=4)
lo2s_feature(capstone CAPSTONE_FOUND "samples lack their instructions"
  SOURCES writer/symbols/disassembler.c INCLUDES ${CAPSTONE_INCLUDE_DIRS} LAZY capstone)
pkg_check_modules(DEBUGINFOD libdebuginfod)
lo2s_feature(debuginfod DEBUGINFOD_FOUND "--dwarf full is unavailable"
  SOURCES writer/symbols/debug_server.c INCLUDES ${DEBUGINFOD_INCLUDE_DIRS} LAZY debuginfod)

# Loaded at run time. The library's folder is remembered as the last place to look.
find_program(CUDA_NVCC nvcc)
get_filename_component(nvcc_path "${CUDA_NVCC}" REALPATH)
get_filename_component(nvcc_root "${nvcc_path}/../.." ABSOLUTE)
set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${nvcc_root} /usr/local/cuda)
set(cuda_target targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include ${cuda_target}/include)
find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${cuda_roots}
  PATH_SUFFIXES extras/CUPTI/include include ${cuda_target}/include)
find_library(CUPTI_LIBRARY cupti HINTS ${cuda_roots}
  PATH_SUFFIXES extras/CUPTI/lib64 lib64 lib ${cuda_target}/lib)
if(CUDA_INCLUDE_DIR AND CUPTI_LIBRARY AND EXISTS ${CUPTI_INCLUDE_DIR}/cupti_version.h)
  file(STRINGS ${CUPTI_INCLUDE_DIR}/cupti_version.h cupti_version REGEX "^#define CUPTI_API_VERSION")
  string(REGEX MATCH "[0-9]+" cupti_version "${cupti_version}")
  # CUDA 11.8 to 13, as in protocol/cupti_libraries.c.
  if(cupti_version GREATER_EQUAL 18 AND cupti_version LESS 140000)
    set(CUPTI_USABLE TRUE)
  endif()
endif()
file(GLOB cupti_sources ${PROJECT_SOURCE_DIR}/preload/gpu/nvidia/*.c
  ${PROJECT_SOURCE_DIR}/protocol/cupti_libraries.c)
lo2s_feature(cupti CUPTI_USABLE "--accel nvidia is unavailable"
  SOURCES ${cupti_sources} INCLUDES ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR}
  DEFINES CUPTI_FOLDER=LO2S_VERSION)
function(use_cupti target)
  get_filename_component(folder ${CUPTI_LIBRARY} DIRECTORY)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/protocol/cupti_libraries.c)
  target_include_directories(${target} SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE CUPTI_FOLDER="${folder}")
endfunction()

# Only lo2s-merge-mpi links it.
option(LO2S_WITH_MPI "Let lo2s-merge divide its work under mpirun, where MPI is installed" ON)
set(MPI_C_FOUND ${LO2S_WITH_MPI})
trial_find_mpi(MPI_C_FOUND)
if(MPI_C_FOUND)
  find_package(MPI QUIET COMPONENTS C)
endif()
lo2s_feature(mpi MPI_C_FOUND "lo2s-merge works in one process"
  SOURCES merge/workers_mpi.c INCLUDES ${MPI_C_INCLUDE_DIRS})
