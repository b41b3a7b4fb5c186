#include "writer/convert/core/definition_writer.h"

void write_new_strings(struct definition_writer *writer)
{
	const struct trace *trace = writer->trace;
	while (writer->written_strings < trace->strings.strings.count &&
	       keep_defining(writer, writer->written_strings)) {
		uint32_t string = writer->written_strings++;
		OTF2_GlobalDefWriter_WriteString(writer->otf2, string, trace_text(trace, string));
	}
}

uint32_t define_string(struct definition_writer *writer, const char *text)
{
	uint32_t string = trace_string(writer->trace, text);
	write_new_strings(writer);
	return string;
}

uint32_t define_new_string(struct definition_writer *writer, char *text)
{
	uint32_t string = define_string(writer, text);
	free(text);
	return string;
}

void write_paradigm(struct definition_writer *writer, OTF2_Paradigm paradigm, const char *text,
		    OTF2_ParadigmClass class)
{
	uint32_t name = define_string(writer, text),
		 count = (uint32_t)writer->trace->locations.count;
	OTF2_GlobalDefWriter_WriteParadigm(writer->otf2, paradigm, name, class);
	AUTO_FREE uint64_t *locations = xcalloc(count, sizeof(*locations));
	for (uint32_t i = 0; i < count; i++)
		locations[i] = i;
	OTF2_GlobalDefWriter_WriteGroup(writer->otf2, writer->group_count++, name,
					OTF2_GROUP_TYPE_COMM_LOCATIONS, paradigm,
					OTF2_GROUP_FLAG_NONE, count, locations);
}

void write_communicator(struct definition_writer *writer, uint32_t communicator, uint32_t name,
			OTF2_Paradigm paradigm, const uint64_t *members, size_t count)
{
	uint32_t group = writer->group_count++;
	OTF2_GlobalDefWriter_WriteGroup(writer->otf2, group, name, OTF2_GROUP_TYPE_COMM_GROUP,
					paradigm, OTF2_GROUP_FLAG_NONE, (uint32_t)count, members);
	OTF2_GlobalDefWriter_WriteComm(writer->otf2, communicator, name, group, OTF2_UNDEFINED_COMM,
				       OTF2_COMM_FLAG_NONE);
}

void write_attribute(struct definition_writer *writer, uint32_t reference, const char *name,
		     const char *description, OTF2_Type type)
{
	uint32_t string = define_string(writer, name);
	OTF2_GlobalDefWriter_WriteAttribute(writer->otf2, reference, string,
					    define_string(writer, description), type);
}
