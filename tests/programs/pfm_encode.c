// build: -Wl,--no-as-needed -lpfm
// Prints the type, config and config1 that libpfm4 gives a name.
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	if (argc != 2 || pfm_initialize() ||
	    pfm_get_os_event_encoding(argv[1], PFM_PLM3, PFM_OS_PERF_EVENT, &request))
		return 1;
	printf("%u %llu %llu\n", attr.type, (unsigned long long)attr.config,
	       (unsigned long long)attr.config1);
	return 0;
}
