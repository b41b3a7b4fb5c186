/* The {FIELDS} in the name of a trace's folder. */
#include <sys/utsname.h>

#include "base/log.h"
#include "options/options.h"

#define DEFAULT_NAME "lo2s_trace_{DATE}"
#define ENV_FIELD "ENV="

static const char *own_variable(const char *name)
{
	return getenv(name);
}

int own_rank(void)
{
	return rank_from(own_variable);
}

static char *date(void)
{
	char text[64] = "";
	time_t now = time(NULL);
	struct tm local;
	if (localtime_r(&now, &local))
		strftime(text, sizeof(text), "%Y-%m-%d_%H-%M-%S", &local);
	return xstrdup(text);
}

static char *variable(const char *name)
{
	const char *value = getenv(name);
	if (!value)
		log_error("the trace's name holds {ENV=%s}, which is not set; set it, or change "
			  "--output-trace",
			  name);
	return value ? xstrdup(value) : NULL;
}

/* Braces around anything that does not look like a field are ordinary text. */
static char *expand(const char *field, pid_t program)
{
	if (!strcasecmp(field, "DATE"))
		return date();
	if (!strcasecmp(field, "PID"))
		return xasprintf("%d", program);
	if (!strcasecmp(field, "RANK"))
		return xasprintf("%d", own_rank() == NO_RANK ? 0 : own_rank());
	if (!strcasecmp(field, "HOSTNAME")) {
		struct utsname system = { 0 };
		uname(&system);
		return xstrdup(system.nodename);
	}
	if (!strncasecmp(field, ENV_FIELD, strlen(ENV_FIELD)))
		return variable(field + strlen(ENV_FIELD));

	static const char *const fields[] = { "DATE", "PID", "RANK", "HOSTNAME" };
	const char *nearest = nearest_name(field, fields, COUNT_OF(fields));
	if (!nearest)
		return xasprintf("{%s}", field);
	log_error("the trace's name holds the unknown field {%s}; did you mean {%s}?", field,
		  nearest);
	return NULL;
}

char *options_trace_name(const struct options *options, pid_t program)
{
	const char *rest = options->output_trace;
	if (!rest)
		rest = own_rank() != NO_RANK ? DEFAULT_NAME "_r{RANK}" : DEFAULT_NAME;
	AUTO_FREE char *name = xstrdup("");
	while (*rest) {
		size_t length = 1 + strcspn(rest + 1, *rest == '{' ? "{}" : "{");
		bool is_field = *rest == '{' && rest[length] == '}';
		AUTO_FREE char *text = xmemdup(rest, length);
		AUTO_FREE char *value = is_field ? expand(text + 1, program) : xstrdup(text);
		if (!value)
			return NULL;
		append_text(&name, "", value);
		rest += is_field ? length + 1 : length;
	}
	if (*name)
		return xstrdup(name);
	log_error("the trace's name '%s' expands to nothing; change --output-trace",
		  options->output_trace);
	return NULL;
}
