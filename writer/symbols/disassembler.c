#include "writer/symbols/disassembler.h"

#include "writer/symbols/elf_file.h"

#if HAVE_CAPSTONE
#include <capstone.h>

#include "base/lazy_library.h"

#define MAX_INSTRUCTION_SIZE 15
/* Enough for the prefix and opcode of an AVX-512 or AMX instruction. */
#define SHOWN_BYTES 6
#define QUOTE(text) #text
#define LIBRARY_NAME(version) "libcapstone.so." QUOTE(version)

static struct {
	LAZY_POINTER(cs_open);
	LAZY_POINTER(cs_close);
	LAZY_POINTER(cs_disasm);
	LAZY_POINTER(cs_free);
} capstone;

struct disassembler {
	csh handle;
	struct elf_file file;
};

const char *disassembler_load(void)
{
	static const struct lazy_function functions[] = {
		LAZY_FUNCTION(capstone, cs_open),
		LAZY_FUNCTION(capstone, cs_close),
		LAZY_FUNCTION(capstone, cs_disasm),
		LAZY_FUNCTION(capstone, cs_free),
	};
	static struct lazy_library library = { .file = LIBRARY_NAME(CS_API_MAJOR),
					       .functions = functions,
					       .function_count = COUNT_OF(functions) };
	return lazy_library_load(&library) ? NULL : library.failure;
}

struct disassembler *disassembler_open(const struct binary_description *description)
{
	struct elf_file file;
	if (binary_open_file(description, &file) != BINARY_USABLE)
		return NULL;
	GElf_Ehdr header;
	csh handle;
	if (!gelf_getehdr(file.elf, &header) ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_386) ||
	    capstone.cs_open(CS_ARCH_X86, header.e_machine == EM_386 ? CS_MODE_32 : CS_MODE_64,
			     &handle)) {
		elf_file_close(&file);
		return NULL;
	}
	struct disassembler *disassembler = xcalloc(1, sizeof(*disassembler));
	*disassembler = (struct disassembler){ .handle = handle, .file = file };
	return disassembler;
}

void disassembler_close(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	capstone.cs_close(&disassembler->handle);
	elf_file_close(&disassembler->file);
	free(disassembler);
}

char *disassemble(struct disassembler *disassembler, uint64_t offset)
{
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	size_t size = elf_file_read(&disassembler->file, offset, bytes, sizeof(bytes));
	/* Targets of jumps then read as they do in objdump. */
	uint64_t address;
	if (!size || !elf_file_address(&disassembler->file, offset, &address))
		return xstrdup("(outside the binary)");
	cs_insn *found;
	if (!capstone.cs_disasm(disassembler->handle, bytes, size, address, 1, &found)) {
		AUTO_FREE char *start = hexadecimal(bytes, min_u64(size, SHOWN_BYTES));
		return xasprintf("(unknown: %s)", start);
	}
	char *text = xasprintf("%s%s%s", found->mnemonic, *found->op_str ? " " : "", found->op_str);
	capstone.cs_free(found, 1);
	return text;
}
#else
const char *disassembler_load(void)
{
	return "this lo2s was built without Capstone";
}

struct disassembler *disassembler_open(const struct binary_description *description)
{
	(void)description;
	return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
	(void)disassembler;
}

char *disassemble(struct disassembler *disassembler, uint64_t offset)
{
	(void)disassembler;
	(void)offset;
	return xstrdup("");
}
#endif
