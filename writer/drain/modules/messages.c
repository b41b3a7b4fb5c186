/* Passes on what collectors say about the run: losses, notes and properties. */
#include "writer/drain/core/hooks.h"

static void observe_loss(struct drain_state *state, const struct observation *seen)
{
	defs_loss(&state->defs, seen->lost_count, (const char *)seen->data);
}

static void observe_text(struct drain_state *state, const struct observation *seen)
{
	const char *text = (const char *)seen->data;
	spool_define(state->defs.spool, seen->kind == OBSERVED_NOTE ? SPOOL_NOTE : SPOOL_PROPERTY,
		     NULL, text, strlen(text));
}

const struct drain_module messages_drain_module = {
	.observations[OBSERVED_LOSS] = observe_loss,
	.observations[OBSERVED_NOTE] = observe_text,
	.observations[OBSERVED_PROPERTY] = observe_text,
};
