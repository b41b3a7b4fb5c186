/* One line for each call path, as flame graph tools read it. */
#include <inttypes.h>

#include "report/formats/call_path.h"
#include "report/formats/printer.h"
#include "report/formats/terminal.h"

static void put_paths(FILE *output, const struct analysis *analysis,
		      const struct analysis *baseline)
{
	(void)baseline;
	call_path frames = { 0 };
	AUTO_FREE char **names = xcalloc(analysis->paths.count + 1, sizeof(char *));
	for (size_t i = 0; i < analysis->paths.count; i++) {
		const struct path *path = &analysis->paths.items[i];
		names[i] = printable(path->name);
		for (char *separator = names[i]; (separator = strchr(separator, ';'));)
			*separator = ':';
		uint64_t count = analysis_has_samples(analysis) ? path->self.samples
								: path->self.time / NS_PER_US;
		if (!count)
			continue;
		list_frames(analysis, path, &frames);
		array_for_each (frame, &frames) {
			fputs(names[*frame - analysis->paths.items], output);
			fputc(*frame == path ? ' ' : ';', output);
		}
		fprintf(output, "%" PRIu64 "\n", count);
	}
	for (size_t i = 0; i < analysis->paths.count; i++)
		free(names[i]);
	array_free(&frames);
}

bool write_folded(const struct request *request)
{
	return analyse_and_print(request, put_paths);
}
