#include "writer/symbols/source_files.h"

#include "writer/symbols/names.h"

/* Removes "." and resolves ".." in place, so that one file has one name. */
static void simplify_path(char *path)
{
	char *start = path + (*path == '/'), *end = start, *floor = start;
	for (const char *part = start; *part;) {
		size_t length = strcspn(part, "/"), step = length + (part[length] == '/');
		bool is_parent = length == 2 && strncmp(part, "..", 2) == 0;
		if (is_parent && end > floor) {
			for (end--; end > floor && end[-1] != '/';)
				end--;
		} else if (length > 1 || (length == 1 && *part != '.')) {
			end = (char *)memmove(end, part, step) + step;
			floor = is_parent ? end : floor;
		}
		part += step;
	}
	*end = '\0';
}

/* Stays relative only where the build folder is, as in Debian's packages. */
const char *source_path(struct unit *unit, const char *name)
{
	if (!name)
		return NULL;
	const char *kept = hash_map_get_pointer(&unit->paths, (uintptr_t)name, 0);
	if (kept)
		return kept;
	size_t length = unit->folder ? strlen(unit->folder) : 0;
	bool is_complete = *name == '/' || !length ||
			   (strncmp(name, unit->folder, length) == 0 && name[length] == '/');
	char *path = is_complete ? xstrdup(name) : xasprintf("%s/%s", unit->folder, name);
	/* Past a symbolic link, ".." leads elsewhere than the text suggests. */
	char *real_path = *path == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;
	if (real_path) {
		free(path);
		path = real_path;
	}
	simplify_path(path);
	kept = name_adopt(unit->set->names, path);
	hash_map_put(&unit->paths, (uintptr_t)name, 0, (uintptr_t)kept);
	return kept;
}

static const char *file_at(struct unit *unit, Dwarf_Die *owner, uint64_t index)
{
	Dwarf_Files *files;
	if (dwarf_getsrcfiles(owner, &files, NULL))
		return NULL;
	return source_path(unit, dwarf_filesrc(files, index, NULL, NULL));
}

/* Unlike dwarf_decl_file(), this knows that DWARF 5 counts files from 0. */
const char *source_file_of_die(struct unit_set *set, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die owner;
	Dwarf_Half version;
	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &owner, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!index && version < 5))
		return NULL;
	struct unit *unit = unit_of(set, &owner);
	if (!unit)
		return NULL;
	/* A split unit numbers files as its skeleton does. dwz may leave a unit no folder. */
	struct unit *user = unit->folder ? unit : unit_of(set, die);
	return file_at(user ? user : unit, &unit->root, index);
}

const char *source_file_of_row(struct unit *unit, const struct line_row *row)
{
	return row ? file_at(unit, &unit->root, row->file) : NULL;
}
