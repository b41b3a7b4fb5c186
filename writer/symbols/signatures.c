#include "writer/symbols/signatures.h"

#include <dwarf.h>

#define MAX_DEPTH 32
/* Bounds the work that types which refer to each other can cause. */
#define MAX_TYPES 512

struct printer {
	struct function_set *set;
	struct unit *unit;
	FILE *text;
	unsigned type_count;
};

/** @return NULL for void. */
static Dwarf_Die *type_of(Dwarf_Die *die, Dwarf_Die *type_ret)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type_ret);
}

static const char *base_type_name(const char *name)
{
	static const char *const spellings[][2] = {
		{ "short int", "short" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long int", "long long" },
		{ "long long unsigned int", "unsigned long long" },
	};
	for (size_t i = 0; name && i < COUNT_OF(spellings); i++)
		if (strcmp(name, spellings[i][0]) == 0)
			return spellings[i][1];
	return name ? name : "?";
}

static const char *suffix_of(int tag)
{
	switch (tag) {
	case DW_TAG_pointer_type:
		return "*";
	case DW_TAG_reference_type:
		return "&";
	case DW_TAG_rvalue_reference_type:
		return "&&";
	case DW_TAG_const_type:
		return " const";
	case DW_TAG_volatile_type:
		return " volatile";
	case DW_TAG_array_type:
		return " []";
	case DW_TAG_ptr_to_member_type:
		return " ::*";
	case DW_TAG_typedef:
	case DW_TAG_restrict_type:
		return "";
	default:
		return NULL;
	}
}

/* In C's "typedef struct { ... } name", the linker knows the type by that name. */
static bool names_a_class(Dwarf_Die *alias, Dwarf_Die *target)
{
	return dwarf_tag(alias) == DW_TAG_typedef && target && !suffix_of(dwarf_tag(target)) &&
	       dwarf_tag(target) != DW_TAG_subroutine_type && !dwarf_diename(target);
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it.
static void print_parameters(struct printer *printer, Dwarf_Die *function, const char **separator,
			     unsigned depth);

static void print_type(struct printer *printer, Dwarf_Die *type, unsigned depth)
{
	if (!type || depth > MAX_DEPTH || ++printer->type_count > MAX_TYPES) {
		fputs(type ? "?" : "void", printer->text);
		return;
	}
	Dwarf_Die memory, *target = type_of(type, &memory), result;
	int tag = dwarf_tag(type);
	if (tag == DW_TAG_base_type) {
		fputs(base_type_name(dwarf_diename(type)), printer->text);
	} else if (!suffix_of(tag) || names_a_class(type, target)) {
		AUTO_FREE char *name = qualified_name(printer->set, printer->unit, type, depth + 1);
		fputs(name, printer->text);
	} else if (target && dwarf_tag(target) == DW_TAG_subroutine_type) {
		print_type(printer, type_of(target, &result), depth + 1);
		fprintf(printer->text, " (%s)(", suffix_of(tag));
		print_parameters(printer, target, &(const char *){ "" }, depth + 1);
		fputc(')', printer->text);
	} else {
		print_type(printer, target, depth + 1);
		fputs(suffix_of(tag), printer->text);
	}
}

/* A parameter's own const is no part of a signature. */
static void print_parameter(struct printer *printer, Dwarf_Die *parameter, unsigned depth)
{
	Dwarf_Die memory, *type = type_of(parameter, &memory);
	while (type && depth++ < MAX_DEPTH &&
	       (dwarf_tag(type) == DW_TAG_const_type || dwarf_tag(type) == DW_TAG_volatile_type ||
		dwarf_tag(type) == DW_TAG_restrict_type))
		type = type_of(type, &memory);
	print_type(printer, type, depth);
}

static void print_parameters(struct printer *printer, Dwarf_Die *function, const char **separator,
			     unsigned depth)
{
	Dwarf_Die child;
	if (depth > MAX_DEPTH || dwarf_child(function, &child))
		return;
	for (Dwarf_Off last = 0; dwarf_dieoffset(&child) > last;) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_GNU_formal_parameter_pack) {
			print_parameters(printer, &child, separator, depth + 1);
		} else if (tag == DW_TAG_unspecified_parameters) {
			fprintf(printer->text, "%s...", *separator);
		} else if (tag == DW_TAG_formal_parameter &&
			   !dwarf_hasattr(&child, DW_AT_artificial)) {
			fputs(*separator, printer->text);
			*separator = ", ";
			print_parameter(printer, &child, depth);
		}
		last = dwarf_dieoffset(&child);
		if (dwarf_siblingof(&child, &child))
			break;
	}
}
// NOLINTEND(misc-no-recursion)

static bool is_const_method(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;
	if (!dwarf_formref_die(dwarf_attr(function, DW_AT_object_pointer, &attribute), &type) ||
	    !type_of(&type, &type))
		return false;
	if (dwarf_tag(&type) == DW_TAG_const_type && !type_of(&type, &type))
		return false;
	return type_of(&type, &type) && dwarf_tag(&type) == DW_TAG_const_type;
}

char *signature_of(struct function_set *set, struct unit *unit, Dwarf_Die *function, unsigned depth)
{
	char *text = NULL;
	size_t size;
	struct printer printer = { set, unit, .text = open_memstream(&text, &size) };
	if (!printer.text)
		return xstrdup("");
	fputc('(', printer.text);
	print_parameters(&printer, function, &(const char *){ "" }, depth);
	fputs(is_const_method(function) ? ") const" : ")", printer.text);
	fclose(printer.text);
	return text ? text : xstrdup("");
}
