#include "writer/symbols/cfi_signing.h"

#include <dwarf.h>

#include "writer/symbols/cursor.h"

#define NEGATE_RA_STATE 0x2d
#define NEGATE_RA_STATE_WITH_PC 0x2c
#define PRIMARY_BITS 0xc0
#define SIZE_BITS 0x07

/** The operands of each instruction: a digit for so many bytes, n for LEB128, b for a block. */
static const char operands[][3] = {
	[DW_CFA_set_loc] = "8",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "nn",
	[DW_CFA_restore_extended] = "n",
	[DW_CFA_undefined] = "n",
	[DW_CFA_same_value] = "n",
	[DW_CFA_register] = "nn",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "nb",
	[DW_CFA_offset_extended_sf] = "nn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "nn",
	[DW_CFA_val_offset_sf] = "nn",
	[DW_CFA_val_expression] = "nb",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "nn",
};

static void skip_operands(struct cursor *rest, uint8_t instruction)
{
	const char *kind = (instruction & PRIMARY_BITS) == DW_CFA_offset ? "n"
			   : instruction < COUNT_OF(operands)		 ? operands[instruction]
									 : "";
	for (; *kind; kind++) {
		uint64_t number =
			*kind > '9' ? cursor_leb128(rest, false) : (uint64_t)(*kind - '0');
		if (*kind != 'n')
			cursor_take(rest, number);
	}
}

static size_t size_of_pointer(uint64_t encoding)
{
	uint64_t format = encoding & SIZE_BITS;
	return format == DW_EH_PE_udata2 ? 2 : format == DW_EH_PE_udata4 ? 4 : 8;
}

/** Moves @p fde from its address to its instructions. @param cie From its version on. */
static void skip_fde_header(struct cursor *fde, struct cursor cie)
{
	cursor_take(&cie, 1);
	struct cursor augmentation = cie;
	while (cursor_number(&cie, 1))
		;
	/* Two alignments, the return column, and the size of the augmentation's data. */
	for (int i = 0; i < 4; i++)
		cursor_leb128(&cie, false);
	bool has_data = cursor_number(&augmentation, 1) == 'z';
	size_t pointer_size = sizeof(uint64_t);
	for (uint64_t letter; has_data && (letter = cursor_number(&augmentation, 1));) {
		if (letter == 'P')
			cursor_take(&cie, size_of_pointer(cursor_number(&cie, 1)));
		else if (letter == 'L')
			cursor_take(&cie, 1);
		else if (letter == 'R')
			pointer_size = size_of_pointer(cursor_number(&cie, 1));
	}
	cursor_take(fde, 2 * pointer_size);
	if (has_data)
		cursor_take(fde, cursor_leb128(fde, false));
}

void cfi_drop_signing(uint8_t *entries, size_t size)
{
	const struct cursor all = { entries, size };
	for (struct cursor rest = all; rest.size;) {
		size_t id_size;
		struct cursor fde = cursor_take_table(&rest, &id_size);
		uint64_t position = (uint64_t)(fde.bytes - entries);
		uint64_t distance = cursor_number(&fde, id_size);
		if (!distance)
			continue;
		struct cursor from_cie = cursor_from(all, position - distance);
		struct cursor cie = cursor_take_table(&from_cie, &id_size);
		skip_fde_header(&fde, cursor_from(cie, id_size));
		while (fde.size) {
			uint8_t *instruction = entries + (cursor_take(&fde, 1).bytes - entries);
			skip_operands(&fde, *instruction);
			if (*instruction == NEGATE_RA_STATE ||
			    *instruction == NEGATE_RA_STATE_WITH_PC)
				*instruction = DW_CFA_nop;
		}
	}
}
