#include "writer/drain/modules/accelerators/backends.h"

/** A program that compiles kernels as it runs must not fill the memory. */
#define MAX_REGION_NAMES 16384

const struct accelerator_terms accelerator_terms[ACCELERATOR_COUNT] = {
	[ACCELERATOR_NVIDIA] = { "CUDA device", "stream", ROLE_CUDA_CALL, ROLE_CUDA_KERNEL,
				 ROLE_CUDA_TRANSFER, false },
	[ACCELERATOR_AMD] = { "AMD device", "queue", ROLE_HIP_CALL, ROLE_HIP_KERNEL,
			      ROLE_HIP_TRANSFER, false },
	[ACCELERATOR_NEC] = { .device = "vector engine" },
	[ACCELERATOR_OPENMP] = { "OpenMP device", "stream", ROLE_OFFLOAD_CALL, ROLE_OFFLOAD_KERNEL,
				 ROLE_OFFLOAD_TRANSFER, .kernels_lack_names = true },
};

uint32_t accelerator_region(struct drain_state *state, enum spool_role role,
			    enum spool_naming naming, const char *name)
{
	struct accelerators_run *run = state->accelerators;
	char key[2 + MAX_ACCELERATOR_TEXT];
	size_t size = 2 + strnlen(name, MAX_ACCELERATOR_TEXT);
	key[0] = (char)role;
	key[1] = (char)naming;
	memcpy(key + 2, name, size - 2);
	uint32_t *region = bounded_name_id(&run->regions, key, size, MAX_REGION_NAMES);
	if (!region) {
		run->has_merged_names = true;
		return defs_region(&state->defs, role, NAMING_PLAIN, "<other names>");
	}
	if (!*region)
		*region = defs_region(&state->defs, role, naming, *name ? name : "<unnamed>");
	return *region;
}
