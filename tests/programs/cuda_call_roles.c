/* Prints each function that the real CUPTI knows, with its role and its plain name. */
#include <cupti_callbacks.h>
#include <stdio.h>

#include "preload/gpu/nvidia/call_roles.h"

int main(void)
{
	static const char *const roles[] = { [CALL_IGNORED] = "ignored",
					     [CALL_WITHOUT_WORK] = "other",
					     [CALL_TRANSFER] = "transfer",
					     [CALL_LAUNCH] = "launch",
					     [CALL_RESET] = "reset" };
	const CUpti_CallbackDomain domains[] = { CUPTI_CB_DOMAIN_DRIVER_API,
						 CUPTI_CB_DOMAIN_RUNTIME_API };
	for (size_t i = 0; i < 2; i++) {
		const char *full;
		for (uint32_t id = 1; id < 4096; id++) {
			if (cuptiGetCallbackName(domains[i], id, &full) || !full)
				continue;
			struct call_name name = call_plain_name(full);
			printf("%.*s %s\n", (int)name.length, name.start,
			       roles[call_role_of(name)]);
		}
	}
	return 0;
}
