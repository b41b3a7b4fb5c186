#include "writer/symbols/signatures.h"

#include <dwarf.h>

#define MAX_DEPTH 32
/* Bounds the work that types which refer to each other can cause. */
#define MAX_PARTS 1024

static void add_text(signature_parts *signature, const char *text)
{
	array_append(signature, (struct signature_part){ .text = text });
}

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

static void add_parameters(signature_parts *signature, Dwarf_Die *function, size_t list_start,
			   unsigned depth);

static void add_type(signature_parts *signature, Dwarf_Die *type, unsigned depth)
{
	if (!type || depth > MAX_DEPTH) {
		add_text(signature, type ? "?" : "void");
		return;
	}
	Dwarf_Die memory, *target = type_of(type, &memory), result;
	int tag = dwarf_tag(type);
	if (tag == DW_TAG_base_type) {
		add_text(signature, base_type_name(dwarf_diename(type)));
	} else if (!suffix_of(tag) || names_a_class(type, target)) {
		array_append(signature, (struct signature_part){ .type = *type });
	} else if (target && dwarf_tag(target) == DW_TAG_subroutine_type) {
		add_type(signature, type_of(target, &result), depth + 1);
		add_text(signature, " (");
		add_text(signature, suffix_of(tag));
		add_text(signature, ")(");
		add_parameters(signature, target, signature->count, depth + 1);
		add_text(signature, ")");
	} else {
		add_type(signature, target, depth + 1);
		add_text(signature, suffix_of(tag));
	}
}

static bool is_qualifier(int tag)
{
	return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type;
}

static void add_parameters(signature_parts *signature, Dwarf_Die *function, size_t list_start,
			   unsigned depth)
{
	Dwarf_Die child, memory;
	if (depth > MAX_DEPTH || dwarf_child(function, &child))
		return;
	do {
		int tag = dwarf_tag(&child);
		const char *separator = signature->count > list_start ? ", " : "";
		if (tag == DW_TAG_GNU_formal_parameter_pack) {
			add_parameters(signature, &child, list_start, depth + 1);
		} else if (tag == DW_TAG_unspecified_parameters) {
			add_text(signature, *separator ? ", ..." : "...");
		} else if (tag == DW_TAG_formal_parameter &&
			   !dwarf_hasattr(&child, DW_AT_artificial)) {
			/* A parameter's own const is no part of a signature. */
			Dwarf_Die *type = type_of(&child, &memory);
			for (int i = 0; type && i < MAX_DEPTH && is_qualifier(dwarf_tag(type)); i++)
				type = type_of(type, &memory);
			add_text(signature, separator);
			add_type(signature, type, depth + 1);
		}
	} while (signature->count < MAX_PARTS && die_to_sibling(&child));
}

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

void signature_read(signature_parts *signature, Dwarf_Die *function)
{
	add_text(signature, "(");
	add_parameters(signature, function, signature->count, 0);
	add_text(signature, is_const_method(function) ? ") const" : ")");
}
