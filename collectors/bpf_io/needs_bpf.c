#include "collectors/bpf_io/needs_bpf.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

#include "base/procfs.h"
#include "base/strings.h"
#include "protocol/launch.h"

static bool has_loader(Elf *elf)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_INTERP)
			return true;
	}
	return false;
}

static bool starts_programs(const char *function)
{
	static const char *const prefixes[] = { "execl", "execv", "fexecve", "posix_spawn" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if (starts_with(function, prefixes[i]))
			return true;
	}
	return !strcmp(function, "system") || !strcmp(function, "popen");
}

static bool imports_a_start(Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header))
			continue;
		/* Go makes its system calls itself. */
		size_t names;
		const char *title = elf_getshdrstrndx(elf, &names)
					    ? NULL
					    : elf_strptr(elf, names, header.sh_name);
		if (title && !strcmp(title, ".go.buildinfo"))
			return true;
		Elf_Data *data = header.sh_type == SHT_DYNSYM ? elf_getdata(section, NULL) : NULL;
		GElf_Sym symbol;
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			const char *name = symbol.st_shndx == SHN_UNDEF
						   ? elf_strptr(elf, header.sh_link, symbol.st_name)
						   : NULL;
			if (name && starts_programs(name))
				return true;
		}
	}
	return false;
}

static bool binary_passes(const char *path, bool (*test)(Elf *))
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	elf_version(EV_CURRENT);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	bool passes = elf && test(elf);
	elf_end(elf);
	return passes;
}

bool command_loads_library(const char *command)
{
	bool is_path = strchr(command, '/');
	const char *search_path = getenv("PATH");
	if (!search_path)
		search_path = "/bin:/usr/bin";
	AUTO_FREE char *folders = xstrdup(is_path ? "" : search_path);
	for (char *rest = folders; rest;) {
		const char *folder = strsep(&rest, ":");
		AUTO_FREE char *path = xasprintf("%s%s%s", folder, *folder ? "/" : "", command);
		struct stat file;
		if (!stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK))
			return !(file.st_mode & (S_ISUID | S_ISGID)) &&
			       binary_passes(path, has_loader);
	}
	return false;
}

bool process_may_start_programs(int pid)
{
	AUTO_FREE char *mappings = read_text("/proc/%d/maps", pid);
	for (char *rest = mappings; rest;) {
		const char *line = strsep(&rest, "\n"), *path = strchr(line, '/');
		if (path && strstr(line, " r-xp ") &&
		    strcmp(basename(path), basename(PRELOAD_PATH)) != 0 &&
		    binary_passes(path, imports_a_start))
			return true;
	}
	return false;
}
