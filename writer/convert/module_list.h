/*
 * The conversion's modules, one for each kind of event. X(NAME) stands for NAME_convert_module,
 * which modules/ defines. Definitions are written in this order, so each follows those it names.
 */
#pragma once

// clang-format off
#define CONVERT_MODULES(X) \
	X(run) \
	X(system_tree) \
	X(code) \
	X(calling_contexts) \
	X(metrics) \
	X(openmp) \
	X(device_streams) \
	X(io) \
	X(folding) \
	X(mpi)
// clang-format on
