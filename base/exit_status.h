/* The statuses with which our own commands fail, as env and timeout use them. */
#pragma once

enum exit_status {
	EXIT_TRACER_ERROR = 125,
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127,
};
