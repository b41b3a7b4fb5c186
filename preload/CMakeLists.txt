add_library(lo2s_preload SHARED main.c syscall.c
  runtime/call_path.c runtime/environment.c runtime/got.c runtime/kernel_metrics.c runtime/log.c
  runtime/objects.c runtime/record.c runtime/register.c runtime/ring_pool.c runtime/scope_stack.c
  runtime/sites.c runtime/spawn_writer.c
  runtime/stack_throttle.c runtime/start.c runtime/state.c runtime/str.c runtime/task.c
  runtime/writer.c
  interpose/asan.c interpose/exit.c interpose/processes.c interpose/real.c interpose/seccomp.c
  interpose/stack_guards.c interpose/threads.c interpose/versions.c
  io/aio.c io/call.c io/control.c io/descriptors.c io/dprintf.c io/metadata.c io/open.c
  io/pointers.c io/stdio.c io/system_calls.c io/transfer.c
  mpi/abi.c mpi/call.c mpi/collectives.c mpi/communicators.c mpi/memory.c mpi/messages.c
  mpi/redirect.c mpi/requests.c mpi/windows.c mpi/wrappers.c
  api/accelerator.c api/user.c)
add_subdirectory(${PROJECT_SOURCE_DIR}/ompt ${PROJECT_BINARY_DIR}/ompt)

# Always optimised: the thread trampolines rely on tail calls, and small stacks on small frames.
# Fortified headers would define the functions that are wrapped here.
target_compile_options(lo2s_preload PRIVATE -O2 -U_FORTIFY_SOURCE -fno-stack-protector -fno-plt
  -fno-delete-null-pointer-checks -fasynchronous-unwind-tables)
# Wide loads of fields that were just stored one by one would stall the processor.
target_compile_options(lo2s_preload PRIVATE -fno-tree-slp-vectorize)
target_compile_definitions(lo2s_preload PRIVATE LIST_SYSTEM_CALLS)
# Valgrind 3.19 gives up on a process that has the DWARF 5 of clang in it.
target_compile_options(lo2s_preload PRIVATE $<$<C_COMPILER_ID:Clang>:-fdebug-default-version=4>)
# Or the compiler would turn the loop in memcpy into a call of memcpy.
set_property(SOURCE runtime/str.c PROPERTY COMPILE_OPTIONS -ffreestanding)
# Bound at load time, as the lazy binder takes kilobytes of a thread's stack.
target_link_options(lo2s_preload PRIVATE "LINKER:-z,now,-z,defs,-z,nodelete,-z,separate-code")
foreach(script ${CMAKE_CURRENT_SOURCE_DIR}/versions.map ${LO2S_ARCH_FOLDER}/versions.map)
  target_link_options(lo2s_preload PRIVATE "LINKER:--version-script=${script}")
  set_property(TARGET lo2s_preload APPEND PROPERTY LINK_DEPENDS ${script})
endforeach()
# Before glibc 2.34 these are libraries of their own. libpthread is needed only by look-ups.
target_link_libraries(lo2s_preload PRIVATE -Wl,--no-as-needed Threads::Threads
  -Wl,--as-needed ${CMAKE_DL_LIBS})
