#include "protocol/cupti_libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/strings.h"

/* The versions whose records begin as activities.c reads them: CUDA 11.8 to 13. */
#define OLDEST_CUPTI 18
#define NEWEST_CUPTI 139999

struct driver_functions driver;
struct cupti_functions cupti;

#define DRIVER_ROW(function) LAZY_FUNCTION(driver, function),
#define CUPTI_ROW(function) LAZY_FUNCTION(cupti, function),
static const struct lazy_function driver_names[] = { DRIVER_FUNCTIONS(DRIVER_ROW) };
static const struct lazy_function cupti_names[] = { CUPTI_FUNCTIONS(CUPTI_ROW) };

PRINTF_LIKE(1) static const char *format_reason(const char *format, ...)
{
	static char text[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return text;
}

static int copy_path_of_cupti(struct dl_phdr_info *object, size_t size, void *path)
{
	(void)size;
	const char *name = basename(object->dlpi_name);
	/* Python's wheels add a hash to the name. */
	if (!starts_with(name, "libcupti.") && !starts_with(name, "libcupti-"))
		return 0;
	snprintf(path, PATH_MAX, "%s", object->dlpi_name);
	return 1;
}

/** A CUPTI needs a driver of at least its own major version. */
static void *open_cupti(int driver_major)
{
	static const struct {
		int major;
		const char *file;
	} releases[] = { { 13, "libcupti.so.13" },
			 { 12, "libcupti.so.12" },
			 { 11, "libcupti.so.11.8" } };
	static const char *const folders[] = { "", CUPTI_FOLDER "/" };
	static char path[PATH_MAX];
	/* A second copy would compete with the program's for the driver. */
	if (dl_iterate_phdr(copy_path_of_cupti, path))
		return dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	for (size_t folder = 0; folder < COUNT_OF(folders); folder++) {
		for (size_t i = 0; i < COUNT_OF(releases); i++) {
			if (releases[i].major > driver_major)
				continue;
			snprintf(path, sizeof(path), "%s%s", folders[folder], releases[i].file);
			void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
			if (library)
				return library;
		}
	}
	return NULL;
}

static const char *load_cupti(int driver_major)
{
	static const char remedy[] = "add the folder of one from CUDA 11.8 to 13, such as the "
				     "toolkit's extras/CUPTI/lib64, to LD_LIBRARY_PATH";
	void *library = open_cupti(driver_major);
	if (!library)
		return format_reason("there is no libcupti for a driver of CUDA %d; %s",
				     driver_major, remedy);
	if (lazy_resolve(library, cupti_names, COUNT_OF(cupti_names)))
		return format_reason("libcupti is unusable (%s); %s", dlerror(), remedy);
	uint32_t version = 0;
	if (cupti.cuptiGetVersion(&version) || version < OLDEST_CUPTI || version > NEWEST_CUPTI)
		return format_reason("the records of libcupti's version %u are unknown; %s",
				     version, remedy);
	return NULL;
}

const char *cupti_libraries_load(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
	if (!library || lazy_resolve(library, driver_names, COUNT_OF(driver_names)))
		return format_reason("there is no NVIDIA driver (%s); use a node that has one",
				     dlerror());
	int version = 0;
	if (driver.cuDriverGetVersion(&version))
		return "libcuda.so.1 is no working driver; take the toolkit's stubs out of "
		       "LD_LIBRARY_PATH";
	const char *failure = load_cupti(version / 1000);
	/* The program must not find an error of ours there. */
	dlerror();
	return failure;
}
