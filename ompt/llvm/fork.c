/*
 * Tells the OMPT tool the body of a parallel region. The runtime gives it only a return address,
 * which lies in another function where the fork is a tail call.
 */
#include "ompt/gomp/runtime.h"

/* These take any number of arguments, so they must jump with the stack as they found it. */
#define WRAP_FORK(function)                                                                        \
	GOMP_LOOK_UP(void, function, (void));                                                      \
	GOMP_NAME(function, LLVM_VERSION);                                                         \
	ASSEMBLY_FUNCTION(wrap_##function, ARCH_JUMP_TO_RESULT_OF(before##function));              \
	__attribute__((used)) static void *before##function(UNUSED void *location,                 \
							    UNUSED int count, void *body)          \
	{                                                                                          \
		const struct runtime *runtime = runtime_behind(body, INTERFACE_KMPC);              \
		runtime_before_fork(runtime, body, false);                                         \
		return NEXT(runtime, function);                                                    \
	}

WRAP_FORK(__kmpc_fork_call)
WRAP_FORK(__kmpc_fork_call_if)
