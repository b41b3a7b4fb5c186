# Writes the system calls that a header of the kernel knows, as rows for syscalls.c.
function(write_syscall_rows header file)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
  execute_process(COMMAND ${CMAKE_C_COMPILER} ${flags} -E -dM -include ${header} -x c /dev/null
    OUTPUT_VARIABLE macros ERROR_QUIET)
  set(pattern "#define __NR_([a-z0-9_]+) ([^\n]+)")
  string(REGEX MATCHALL "${pattern}" calls "${macros}")
  list(SORT calls)
  list(TRANSFORM calls REPLACE "${pattern}" "CALL(\\1, \\2)\n")
  string(JOIN "" rows ${calls})
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${file} CONTENT "${rows}")
endfunction()

write_syscall_rows(sys/syscall.h syscall_rows.inc)
write_syscall_rows(asm/unistd_32.h syscall_rows_32.inc)

add_collector(syscalls syscalls.c)
target_include_directories(lo2s_collectors PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

pkg_check_modules(AUDIT audit)
lo2s_feature(libaudit AUDIT_FOUND "system calls newer than the kernel's headers have only numbers"
  TARGET lo2s_collectors LAZY audit
  SOURCES collectors/syscalls/syscalls.c INCLUDES ${AUDIT_INCLUDE_DIRS} ${CMAKE_CURRENT_BINARY_DIR})
