add_library(lo2s_preload SHARED
  exit.c identity.c lookup.c processes.c real.c record.c slots.c spawn_writer.c start.c threads.c
  writer_link.c
  io/call.c io/open.c io/transfer.c)
add_subdirectory(${PROJECT_SOURCE_DIR}/ompt ${PROJECT_BINARY_DIR}/ompt)

# Always optimised: the thread trampolines rely on tail calls, and small stacks on small frames.
# Fortified headers would define the functions that are wrapped here.
target_compile_options(lo2s_preload PRIVATE -O2 -U_FORTIFY_SOURCE -fno-stack-protector -fno-plt
  -fno-delete-null-pointer-checks -fasynchronous-unwind-tables)
# Bound at load time, as the lazy binder takes kilobytes of a thread's stack.
target_link_options(lo2s_preload PRIVATE
  "LINKER:-z,now,-z,defs,-z,nodelete,--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map")
set_property(TARGET lo2s_preload PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
