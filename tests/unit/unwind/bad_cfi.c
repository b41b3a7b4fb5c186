/* Stops in functions whose call frame information would crash or hang libunwind. */
#include "tests/unit/unwind/processor.h"

#define BAD_FUNCTION(name, directives)                                                             \
	void name(void);                                                                           \
	__asm__(".text; .balign 4; .globl " #name "; " #name ": .cfi_startproc; " directives       \
		"; " BREAKPOINT "; ret; .cfi_endproc")

/* The linker would complain of them in .eh_frame. */
__asm__(".cfi_sections .debug_frame");

/* Register 3 is kept in register 2^40. */
BAD_FUNCTION(far_register, ".cfi_escape 0x09, 3, 0x80, 0x80, 0x80, 0x80, 0x80, 0x20");
BAD_FUNCTION(far_return_column, ".cfi_return_column 200");
/* The CFA is (1 << 63) / -1. */
BAD_FUNCTION(overflowing_division, ".cfi_escape 0x0f, 7, 0x31, 0x08, 63, 0x24, 0x09, 0xff, 0x1b");
/* The CFA's expression jumps to its own start. */
BAD_FUNCTION(endless_expression, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff");
/* The state is remembered, and an expression of length -12 leads back there. */
BAD_FUNCTION(endless_program, ".cfi_escape 0x0a, 0x0f, 0xf4, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, "
			      "0xff, 0xff, 0x01");

int main(int argc, char **argv)
{
	void (*const functions[])(void) = { far_register, far_return_column, overflowing_division,
					    endless_expression, endless_program };
	functions[*argv[argc - 1] - '0']();
	return 0;
}
