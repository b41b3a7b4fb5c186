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

LAZY_LIBRARY(capstone, LIBRARY_NAME(CS_API_MAJOR), cs_open, cs_close, cs_disasm, cs_free);

const char *disassembler_load(void)
{
	return lazy_library_load(&capstone_library) ? NULL : capstone_library.failure;
}

static char *text_at(csh handle, const struct elf_file *file, uint64_t offset)
{
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	size_t size = elf_file_read(file, offset, bytes, sizeof(bytes));
	/* Targets of jumps then read as they do in objdump. */
	uint64_t address;
	if (!size || !elf_file_address(file, offset, &address))
		return xstrdup("(outside the binary)");
	cs_insn *found;
	if (!capstone.cs_disasm(handle, bytes, size, address, 1, &found)) {
		AUTO_FREE char *start = hexadecimal(bytes, min_u64(size, SHOWN_BYTES));
		return xasprintf("(unknown: %s)", start);
	}
	char *text = xasprintf("%s%s%s", found->mnemonic, *found->op_str ? " " : "", found->op_str);
	capstone.cs_free(found, 1);
	return text;
}

void disassemble(const struct binary_description *binary, const instruction_list *instructions)
{
	struct elf_file file;
	if (!instructions->count || binary_open_file(binary, &file) != BINARY_USABLE)
		return;
	GElf_Ehdr header;
	int machine = gelf_getehdr(file.elf, &header) ? header.e_machine : EM_NONE;
	csh handle;
	if ((machine == EM_X86_64 || machine == EM_386) &&
	    !capstone.cs_open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64, &handle)) {
		array_for_each (instruction, instructions)
			*instruction->text_ret = text_at(handle, &file, instruction->offset);
		capstone.cs_close(&handle);
	}
	elf_file_close(&file);
}
#else
const char *disassembler_load(void)
{
	return "this lo2s was built without Capstone";
}

void disassemble(const struct binary_description *binary, const instruction_list *instructions)
{
	(void)binary, (void)instructions;
}
#endif
