# The names of the system calls that the kernel's headers know, as rows for names.c.
execute_process(
  COMMAND ${CMAKE_C_COMPILER} -E -dM -include sys/syscall.h -x c /dev/null
  OUTPUT_VARIABLE macros)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+ " calls "${macros}")
list(SORT calls)
list(TRANSFORM calls REPLACE "#define __NR_([a-z0-9_]+) " "CALL(\\1)\n")
string(JOIN "" rows ${calls})
file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/syscall_rows.inc CONTENT "${rows}")

target_sources(lo2s_collectors PRIVATE names.c syscalls.c)
target_include_directories(lo2s_collectors PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(lo2s_collectors SYSTEM PRIVATE ${AUDIT_INCLUDE_DIRS})
