#include "base/mapping.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

#include "base/strings.h"

static uint64_t next_field(char **text, int base)
{
	uint64_t value = strtoull(*text, text, base);
	if (**text)
		(*text)++;
	return value;
}

/* A line reads "start-end rwxp offset major:minor inode path". */
bool parse_mapping(char *line, struct mapping *mapping)
{
	line[strcspn(line, "\n")] = '\0';
	mapping->start = next_field(&line, 16);
	mapping->size = next_field(&line, 16) - mapping->start;
	if (strlen(line) < strlen("rwxp"))
		return false;
	line += strlen("rwxp");
	mapping->file_offset = next_field(&line, 16);
	unsigned device_major = (unsigned)next_field(&line, 16);
	mapping->device = makedev(device_major, (unsigned)next_field(&line, 16));
	mapping->inode = next_field(&line, 10);
	mapping->path = line + strspn(line, " ");
	return true;
}

bool parse_executable_mapping(char *line, struct mapping *mapping)
{
	const char *permissions = strchrnul(line, ' ');
	return strlen(permissions) > strlen(" rw") && permissions[strlen(" rw")] == 'x' &&
	       parse_mapping(line, mapping);
}

bool is_system_binary(const char *path)
{
	static const char *const folders[] = { "/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/" };
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (starts_with(path, folders[i]))
			return true;
	return strstr(path, "/liblo2s_");
}
