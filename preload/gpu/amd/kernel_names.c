/*
 * Names outlive their code objects, as dispatches are reported later. There is no lock that a
 * fork could inherit, and no allocation whose failure ends the program.
 */
#include <stdlib.h>
#include <string.h>

#include "preload/gpu/amd/parts.h"

#define BUCKETS 16384
#define DESCRIPTOR_SUFFIX ".kd"

struct name {
	struct name *next;
	uint64_t kernel;
	char text[];
};

static struct name *_Atomic buckets[BUCKETS];

void kernel_name_add(uint64_t kernel, const char *symbol)
{
	if (!symbol)
		return;
	size_t length = strlen(symbol), suffix = strlen(DESCRIPTOR_SUFFIX);
	if (length > suffix && !strcmp(symbol + length - suffix, DESCRIPTOR_SUFFIX))
		length -= suffix;
	length = min_u64(length, MAX_ACCELERATOR_TEXT);
	struct name *name = calloc(1, sizeof(*name) + length + 1);
	if (!name)
		return;
	name->kernel = kernel;
	memcpy(name->text, symbol, length);
	name->text[length] = '\0';
	while (!atomic_compare_exchange_weak(&buckets[kernel % BUCKETS], &name->next, name))
		continue;
}

const char *kernel_name(uint64_t kernel)
{
	const struct name *name = buckets[kernel % BUCKETS];
	while (name && name->kernel != kernel)
		name = name->next;
	return name ? name->text : NULL;
}
