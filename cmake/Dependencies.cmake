find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

pkg_check_modules(OTF2 REQUIRED IMPORTED_TARGET otf2>=3.0)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw)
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
set(LO2S_FEATURES "")
macro(lo2s_feature name found without)
  string(TOUPPER ${name} upper)
  option(LO2S_WITH_${upper} "Use ${name} where it is found. Without it, ${without}" ON)
  if(NOT LO2S_WITH_${upper})
    set(${found} FALSE)
  endif()
  if(${found})
    trial_build(${found} ${ARGN} DEFINES HAVE_${upper}=1)
    if(NOT ${found})
      message(STATUS "${name} is incomplete or too old; see ${trial_log}")
    endif()
  endif()
  if(${found})
    add_compile_definitions(HAVE_${upper}=1)
    string(APPEND LO2S_FEATURES " +${name}")
  else()
    add_compile_definitions(HAVE_${upper}=0)
    string(APPEND LO2S_FEATURES " -${name}")
    message(STATUS "Building without ${name}: ${without}")
  endif()
endmacro()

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

# These two are loaded at their first use, so only their headers are needed here.
find_path(LIBPFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h)
lo2s_feature(libpfm LIBPFM_INCLUDE_DIR "events cannot have the processor manuals' names"
  SOURCES collectors/events/libpfm.c INCLUDES ${LIBPFM_INCLUDE_DIR})
find_path(PAPI_INCLUDE_DIR papi.h)
if(PAPI_INCLUDE_DIR AND LIBPFM_INCLUDE_DIR)
  set(PAPI_USABLE TRUE)
endif()
lo2s_feature(papi PAPI_USABLE "events cannot be PAPI presets"
  SOURCES collectors/events/presets.c INCLUDES ${PAPI_INCLUDE_DIR} ${LIBPFM_INCLUDE_DIR})

# Of these only the headers are used. The libraries are loaded at their first use.
pkg_check_modules(CAPSTONE capstone>=4)
lo2s_feature(capstone CAPSTONE_FOUND "samples lack their instructions"
  SOURCES writer/symbols/disassembler.c INCLUDES ${CAPSTONE_INCLUDE_DIRS})
pkg_check_modules(TRACEEVENT libtraceevent)
lo2s_feature(libtraceevent TRACEEVENT_FOUND "-t, -s and --block-io are unavailable"
  SOURCES collectors/tracefs/format.c INCLUDES ${TRACEEVENT_INCLUDE_DIRS})
pkg_check_modules(AUDIT audit)
lo2s_feature(libaudit AUDIT_FOUND "system calls newer than the kernel's headers have only numbers"
  SOURCES collectors/syscalls/names.c INCLUDES ${AUDIT_INCLUDE_DIRS})
pkg_check_modules(DEBUGINFOD libdebuginfod)
lo2s_feature(debuginfod DEBUGINFOD_FOUND "--dwarf full is unavailable"
  SOURCES writer/symbols/debug_server.c INCLUDES ${DEBUGINFOD_INCLUDE_DIRS})

pkg_check_modules(JANSSON jansson>=2.7)
lo2s_feature(jansson JANSSON_FOUND "--system-config is unavailable"
  SOURCES collectors/system_counters/config_json.c INCLUDES ${JANSSON_INCLUDE_DIRS})

# Loaded at its first use too.
find_path(SENSORS_INCLUDE_DIR sensors/sensors.h)
lo2s_feature(libsensors SENSORS_INCLUDE_DIR "-S is unavailable"
  SOURCES collectors/sensors/inputs.c INCLUDES ${SENSORS_INCLUDE_DIR})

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

# The static library, where there is one, costs a run that does not use it no time to load.
pkg_check_modules(BPF libbpf>=1.0)
find_library(BPF_LIBRARY NAMES libbpf.a bpf HINTS ${BPF_LIBRARY_DIRS})
find_program(BPF_CLANG clang)
if(BPF_FOUND AND BPF_LIBRARY AND BPF_CLANG AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(BPF_USABLE TRUE)
  # For the BPF target, clang does not look where the host keeps asm/types.h.
  set(bpf_includes ${BPF_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM bpf_includes PREPEND -idirafter)
  set(BPF_COMPILE ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -I${PROJECT_SOURCE_DIR} ${bpf_includes})
  trial_run(BPF_USABLE ${BPF_COMPILE} -c collectors/bpf_io/probe.bpf.c -o ${trial_folder}/probe.o)
endif()
lo2s_feature(libbpf BPF_USABLE "even root gets no I/O of static programs and of -p"
  SOURCES collectors/bpf_io/probe.c INCLUDES ${BPF_INCLUDE_DIRS} DEFINES PROBE_OBJECT=LO2S_VERSION
  LIBRARIES ${BPF_LIBRARY} ${ELF_LINK_LIBRARIES} ${ZLIB_LINK_LIBRARIES}
  SYMBOLS bpf_object__load bpf_map__set_initial_value ring_buffer__new)

# Only lo2s-merge-mpi links it.
option(LO2S_WITH_MPI "Let lo2s-merge divide its work under mpirun, where MPI is installed" ON)
set(MPI_C_FOUND ${LO2S_WITH_MPI})
trial_find_mpi(MPI_C_FOUND)
if(MPI_C_FOUND)
  find_package(MPI QUIET COMPONENTS C)
endif()
lo2s_feature(mpi MPI_C_FOUND "lo2s-merge works in one process"
  SOURCES merge/workers_mpi.c INCLUDES ${MPI_C_INCLUDE_DIRS})
