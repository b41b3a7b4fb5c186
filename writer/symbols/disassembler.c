#include "writer/symbols/disassembler.h"

#include "writer/symbols/elf_file.h"

#if HAVE_CAPSTONE
#include <capstone.h>

#include "base/hash_map.h"
#include "base/lazy_library.h"
#include "writer/symbols/arch.h"
#include "writer/symbols/cfi_table.h"
#include "writer/symbols/traits.h"

#define MAX_INSTRUCTION_SIZE 15
/* Enough for the prefix and opcode of an AVX-512 or AMX instruction. */
#define SHOWN_BYTES 6
/* In bytes. A longer loop is not judged, and a longer function only by its start. */
#define LONGEST_LOOP KIB
#define LONGEST_FUNCTION (4 * KIB)
#define QUOTE(text) #text
#define LIBRARY_NAME(version) "libcapstone.so." QUOTE(version)

LAZY_LIBRARY(capstone, LIBRARY_NAME(CS_API_MAJOR), cs_open, cs_close, cs_disasm, cs_free, cs_malloc,
	     cs_disasm_iter);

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

struct reader {
	csh handle;
	const struct elf_file *file;
	struct cfi_table functions;
	struct hash_map function_traits; /**< By address: the trait plus one. */
	/* Addresses come in rising order, and those up to the next branch share their loop. */
	uint64_t block_end;
	enum code_trait block_trait;
};

/** Decodes up to the first branch, or else to the return that ends a function. */
static decoded_list decode(const struct reader *reader, uint64_t address, bool is_function)
{
	uint8_t bytes[LONGEST_FUNCTION];
	uint64_t offset, furthest = 0;
	size_t size = elf_file_offset(reader->file, address, &offset)
			      ? elf_file_read(reader->file, offset, bytes,
					      is_function ? LONGEST_FUNCTION : LONGEST_LOOP)
			      : 0;
	decoded_list list = { 0 };
	cs_insn *found = capstone.cs_malloc(reader->handle);
	for (const uint8_t *at = bytes;
	     found && capstone.cs_disasm_iter(reader->handle, &at, &size, &address, found);) {
		struct decoded decoded = { found->address, .next = address };
		memcpy(decoded.mnemonic, found->mnemonic, sizeof(decoded.mnemonic) - 1);
		memcpy(decoded.operands, found->op_str, sizeof(decoded.operands) - 1);
		array_append(&list, decoded);
		furthest = max_u64(furthest, jump_target(&decoded));
		if (is_function ? strstr(decoded.mnemonic, "ret") && address > furthest
				: is_branch(&decoded))
			break;
	}
	if (found)
		capstone.cs_free(found, 1);
	return list;
}

static enum code_trait trait_of_function(struct reader *reader, uint64_t address)
{
	uint64_t start = cfi_table_find_function(&reader->functions, address), offset;
	uint64_t known = hash_map_get(&reader->function_traits, start, 0);
	if (known || !start || !elf_file_offset(reader->file, start, &offset))
		return known ? (enum code_trait)(known - 1) : CODE_PLAIN;
	uint8_t bytes[PROLOGUE_SIZE] = { 0 };
	elf_file_read(reader->file, offset, bytes, sizeof(bytes));
	AUTO_ARRAY decoded_list function = { 0 };
	if (has_plain_prologue(bytes))
		function = decode(reader, start, true);
	enum code_trait trait = is_unoptimized(&function) ? CODE_UNOPTIMIZED : CODE_PLAIN;
	hash_map_put(&reader->function_traits, start, 0, trait + 1U);
	return trait;
}

static enum code_trait trait_of_loop(struct reader *reader, uint64_t address)
{
	if (address < reader->block_end)
		return reader->block_trait;
	AUTO_ARRAY decoded_list rest = decode(reader, address, false);
	if (!rest.count)
		return CODE_PLAIN;
	const struct decoded *branch = &rest.items[rest.count - 1];
	uint64_t start = jump_target(branch);
	bool is_loop = start && start <= branch->address;
	/* The address may lie before the loop, in the code that prepares it. */
	reader->block_end = is_loop && start > address ? start : branch->next;
	reader->block_trait = CODE_PLAIN;
	if (!is_loop || start > address)
		return CODE_PLAIN;
	AUTO_ARRAY decoded_list loop = decode(reader, start, false);
	if (loop.count && loop.items[loop.count - 1].address == branch->address)
		reader->block_trait = judge_loop(&loop);
	return reader->block_trait;
}

static enum code_trait trait_at(struct reader *reader, uint64_t offset)
{
	uint8_t before[sizeof(instruction_set.system_call)];
	size_t size = instruction_set.system_call_size;
	uint64_t address;
	if (!elf_file_address(reader->file, offset, &address))
		return CODE_PLAIN;
	if (elf_file_read(reader->file, offset - size, before, size) == size &&
	    !memcmp(before, instruction_set.system_call, size))
		return CODE_SYSTEM_CALL;
	enum code_trait trait = trait_of_function(reader, address);
	return trait == CODE_PLAIN ? trait_of_loop(reader, address) : trait;
}

static int compare_requests(const void *left, const void *right)
{
	const struct instruction_request *a = left, *b = right;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

static void find_traits(csh handle, const struct elf_file *file, instruction_list *instructions)
{
	struct reader reader = { handle, .file = file };
	cfi_table_read_eh_frame(&reader.functions, file);
	qsort(instructions->items, instructions->count, sizeof(*instructions->items),
	      compare_requests);
	array_for_each (instruction, instructions)
		instruction->ret->trait = trait_at(&reader, instruction->offset);
	cfi_table_free(&reader.functions);
	hash_map_free(&reader.function_traits);
}

static bool open_decoder(int machine, csh *ret)
{
	if (machine == EM_AARCH64)
		return !capstone.cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, ret);
	return (machine == EM_X86_64 || machine == EM_386) &&
	       !capstone.cs_open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64, ret);
}

void disassemble(const struct binary_description *binary, instruction_list *instructions)
{
	struct elf_file file;
	if (!instructions->count || binary_open_file(binary, &file) != BINARY_USABLE)
		return;
	GElf_Ehdr header;
	int machine = gelf_getehdr(file.elf, &header) ? header.e_machine : EM_NONE;
	csh handle;
	if (open_decoder(machine, &handle)) {
		array_for_each (instruction, instructions)
			instruction->ret->text = text_at(handle, &file, instruction->offset);
		if (machine == instruction_set.machine)
			find_traits(handle, &file, instructions);
		capstone.cs_close(&handle);
	}
	elf_file_close(&file);
}
#else
const char *disassembler_load(void)
{
	return "this lo2s was built without Capstone";
}

void disassemble(const struct binary_description *binary, instruction_list *instructions)
{
	(void)binary, (void)instructions;
}
#endif
