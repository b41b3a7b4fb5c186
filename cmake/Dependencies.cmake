find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

pkg_check_modules(OTF2 REQUIRED IMPORTED_TARGET otf2>=3.0)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)

# Defines HAVE_<NAME> as 1 or 0, and lists the feature for --version. With LO2S_WITH_<NAME> off,
# the variable named by `found` becomes false.
set(LO2S_FEATURES "")
macro(lo2s_feature name found without)
  string(TOUPPER ${name} upper)
  option(LO2S_WITH_${upper} "Use ${name} where it is found. Without it, ${without}" ON)
  if(NOT LO2S_WITH_${upper})
    set(${found} FALSE)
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
lo2s_feature(libiberty IBERTY_FOUND "C++ and Rust names stay mangled")

pkg_check_modules(LZMA IMPORTED_TARGET liblzma)
lo2s_feature(lzma LZMA_FOUND "the compressed symbols in Fedora's and RHEL's binaries are not read")

file(GLOB llvm_include_dirs /usr/lib/llvm-*/lib/clang/*/include /usr/lib*/clang/*/include)
list(SORT llvm_include_dirs COMPARE NATURAL ORDER DESCENDING)
find_file(OMPT_HEADER omp-tools.h PATHS ${llvm_include_dirs})
lo2s_feature(ompt OMPT_HEADER "OpenMP is not recorded on LLVM's and Intel's runtimes")

pkg_check_modules(DEFLATE IMPORTED_TARGET libdeflate)
lo2s_feature(libdeflate DEFLATE_FOUND "compressed debug files take longer to open")

pkg_check_modules(ZSTD IMPORTED_TARGET libzstd)
lo2s_feature(libzstd ZSTD_FOUND "debug information in zstd sections is read only if elfutils can")

# These two are loaded at their first use, so only their headers are needed here.
find_path(LIBPFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h)
lo2s_feature(libpfm LIBPFM_INCLUDE_DIR "events cannot have the processor manuals' names")
find_path(PAPI_INCLUDE_DIR papi.h)
if(PAPI_INCLUDE_DIR AND LIBPFM_INCLUDE_DIR)
  set(PAPI_USABLE TRUE)
endif()
lo2s_feature(papi PAPI_USABLE "events cannot be PAPI presets")

# Of these only the headers are used. The libraries are loaded at their first use.
pkg_check_modules(CAPSTONE capstone>=4)
lo2s_feature(capstone CAPSTONE_FOUND "samples lack their instructions")
pkg_check_modules(TRACEEVENT libtraceevent)
lo2s_feature(libtraceevent TRACEEVENT_FOUND "-t, -s and --block-io are unavailable")
pkg_check_modules(AUDIT audit)
lo2s_feature(libaudit AUDIT_FOUND "system calls newer than the kernel's headers have only numbers")
pkg_check_modules(DEBUGINFOD libdebuginfod)
lo2s_feature(debuginfod DEBUGINFOD_FOUND "--dwarf full is unavailable")

pkg_check_modules(JANSSON jansson>=2.7)
lo2s_feature(jansson JANSSON_FOUND "--system-config is unavailable")

# Loaded at its first use too.
find_path(SENSORS_INCLUDE_DIR sensors/sensors.h)
lo2s_feature(libsensors SENSORS_INCLUDE_DIR "-S is unavailable")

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
if(CUDA_INCLUDE_DIR AND CUPTI_INCLUDE_DIR AND CUPTI_LIBRARY)
  file(STRINGS ${CUPTI_INCLUDE_DIR}/cupti_version.h cupti_version REGEX "^#define CUPTI_API_VERSION")
  string(REGEX MATCH "[0-9]+" cupti_version "${cupti_version}")
  # CUDA 11.8 to 13, as in accelerators/nvidia/libraries.c.
  if(cupti_version GREATER_EQUAL 18 AND cupti_version LESS 140000)
    set(CUPTI_USABLE TRUE)
  endif()
endif()
lo2s_feature(cupti CUPTI_USABLE "--accel nvidia is unavailable")

# The static library, where there is one, costs a run that does not use it no time to load.
pkg_check_modules(BPF libbpf>=1.0)
find_library(BPF_LIBRARY NAMES libbpf.a bpf HINTS ${BPF_LIBRARY_DIRS})
find_program(BPF_CLANG clang)
if(BPF_FOUND AND BPF_LIBRARY AND BPF_CLANG AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(BPF_USABLE TRUE)
endif()
lo2s_feature(libbpf BPF_USABLE "even root gets no I/O of static programs and of -p")

# Only lo2s-merge-mpi links it.
option(LO2S_WITH_MPI "Let lo2s-merge divide its work under mpirun, where MPI is installed" ON)
if(LO2S_WITH_MPI)
  find_package(MPI QUIET COMPONENTS C)
else()
  set(MPI_C_FOUND FALSE)
endif()
lo2s_feature(mpi MPI_C_FOUND "lo2s-merge works in one process")
