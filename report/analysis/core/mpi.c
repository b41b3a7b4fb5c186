#include "report/analysis/core/mpi.h"

#include <ctype.h>

#include "report/analysis/core/short_names.h"

static const char *const libraries[] = {
	"libmpi.so*",	"libmpi_*",	  "libmpich*",	   "libmpifort*", "libmpicxx*",
	"libopen-pal*", "libopen-rte*",	  "libpmix*",	   "libpmi.so*",  "libpmi2.so*",
	"mca_*.so",	"libuc[pst].so*", "libfabric.so*",
};

/** The standard reserves these names, so they also show an MPI that is linked statically. */
static bool has_mpi_name(const struct region *region)
{
	const char *name = region->name + (*region->name == 'P');
	return !strncmp(name, "MPI_", strlen("MPI_")) &&
	       isupper((unsigned char)name[strlen("MPI_")]);
}

bool is_mpi_call(const struct region *region)
{
	/* EZTrace calls all its regions the user's functions, and describes each by its name. */
	return region->paradigm == OTF2_PARADIGM_MPI ||
	       (region->paradigm == OTF2_PARADIGM_USER &&
		region->role == OTF2_REGION_ROLE_FUNCTION &&
		!strcmp(region->name, region->description) &&
		!strncasecmp(region->name, "MPI_", strlen("MPI_")));
}

bool is_mpi_code(const struct region *region)
{
	return has_mpi_name(region) ||
	       matches_any(base_name(region->description), libraries, COUNT_OF(libraries));
}
