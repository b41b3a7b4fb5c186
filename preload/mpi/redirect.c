#include "preload/mpi/redirect.h"

#include "preload/interpose/real.h"
#include "preload/mpi/wrappers.h"
#include "preload/runtime/got.h"
#include "preload/runtime/str.h"

/** Stubs of MPI, and tools for it, define only names without the P. */
#define FIRST_FUNCTION "PMPI_Init"

static bool is_mpi(const struct object *object, UNUSED void *context)
{
	return object_symbol_entry(object, FIRST_FUNCTION);
}

static bool is_redirected(const struct object *object, UNUSED void *context)
{
	return object_symbol(object, FIRST_FUNCTION) == mpi_wrappers[MPI_CALL_Init].wrapper;
}

static bool keep_if_known(const struct object *object, void *context)
{
	*(struct object *)context = *object;
	return is_mpi(object, NULL) && abi_recognise(object);
}

/** The entries of a function's two names, where the library has them. */
struct symbol_pair {
	ElfW(Sym) * entries[2];
};

static struct symbol_pair find_symbols(const struct object *mpi, const struct mpi_wrapper *wrapper)
{
	const ElfW(Sym) *profiling = object_symbol_entry(mpi, wrapper->name);
	const ElfW(Sym) *plain = object_symbol_entry(mpi, wrapper->name + 1);
	/* If the two are different code, each of its callers must still get its own. */
	if (plain && profiling && plain->st_value != profiling->st_value)
		profiling = NULL;
	return (struct symbol_pair){ { (ElfW(Sym) *)plain, (ElfW(Sym) *)profiling } };
}

static bool protect_symbols(const struct object *mpi, int extra_protection)
{
	uintptr_t first = UINTPTR_MAX, last = 0;
	for (size_t i = 0; i < MPI_WRAPPER_COUNT; i++) {
		for (size_t skipped = 0; skipped < 2; skipped++) {
			const void *entry =
				object_symbol_entry(mpi, mpi_wrappers[i].name + skipped);
			first = entry ? min_u64(first, (uintptr_t)entry) : first;
			last = max_u64(last, (uintptr_t)entry);
		}
	}
	return object_protect(mpi, first, last + sizeof(ElfW(Sym)), extra_protection);
}

/** The loader then gives a wrapper to whoever it would have given the function. */
static void redirect_symbols(const struct object *mpi)
{
	for (size_t i = 0; i < MPI_WRAPPER_COUNT; i++) {
		struct symbol_pair pair = find_symbols(mpi, &mpi_wrappers[i]);
		mpi_functions[i].real = NULL;
		for (size_t j = 0; j < COUNT_OF(pair.entries); j++) {
			ElfW(Sym) *entry = pair.entries[j];
			if (!entry || ELF64_ST_TYPE(entry->st_info) != STT_FUNC)
				continue;
			mpi_function_init(i, (void *)(mpi->base + entry->st_value));
			entry->st_value = (uintptr_t)mpi_wrappers[i].wrapper - mpi->base;
		}
	}
}

static bool redirect_reference(const char *name, void **entry, void *object)
{
	const char *rest = str_skip_prefix(name + (*name == 'P'), "MPI_");
	if (!rest || !(object_protection(object, entry) & PROT_WRITE))
		return false;
	for (size_t i = 0; *entry && i < MPI_WRAPPER_COUNT; i++) {
		if (*entry == mpi_functions[i].real &&
		    str_equal(rest, str_skip_prefix(mpi_wrappers[i].name, "PMPI_")))
			got_replace(object, entry, mpi_wrappers[i].wrapper);
	}
	return false;
}

/** For those that the loader has bound already. */
static bool redirect_references(const struct object *object, UNUSED void *context)
{
	return got_visit(object, GOT_ALL, redirect_reference, (void *)object);
}

static void redirect(void)
{
	struct object mpi;
	if (!objects_visit(keep_if_known, &mpi)) {
		mpi_notify(NOTICE_UNKNOWN_MPI);
		return;
	}
	if (!calls_prepare() || !protect_symbols(&mpi, PROT_WRITE)) {
		mpi_notify(NOTICE_NOT_REDIRECTED);
		return;
	}
	redirect_symbols(&mpi);
	protect_symbols(&mpi, 0);
	objects_visit(redirect_references, NULL);
}

void mpi_redirect_new_library(void)
{
	static bool is_pending;
	is_pending |= objects_visit_new(is_mpi, NULL);
	if (!is_pending)
		return;
	KEEP_ERRNO;
	if (recording(DOMAIN_MPI) && !objects_visit(is_redirected, NULL))
		redirect();
	is_pending = library.domains & DOMAINS_UNDECIDED;
}

/*
 * Each library calls this hook of gprof before its constructors. A wrapper of dlopen would come too
 * late for those, and would change whose search path the loader uses.
 */
DEFINE_WRAPPER(void, __gmon_start__, (void))
{
	mpi_redirect_new_library();
	void (*next)(void) = real___gmon_start__.address;
	if (next)
		next();
}
