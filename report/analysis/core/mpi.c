#include "report/analysis/core/mpi.h"

#include <ctype.h>

#include "report/analysis/core/short_names.h"

static const char *const libraries[] = {
	"libmpi.so*",	"libmpi_*",	  "libmpich*",	   "libmpifort*", "libmpicxx*",
	"libopen-pal*", "libopen-rte*",	  "libpmix*",	   "libpmi.so*",  "libpmi2.so*",
	"mca_*.so",	"libuc[pst].so*", "libfabric.so*",
};
static const char *const own_files[] = {
	"*/vader_segment.*", "*/sm_segment.*", "*/osc_sm.*",	 "*/osc_rdma.*",
	"*/open_mpi.[0-9]*", "*/ompi.*/*",     "*/pmix_dstor_*", "*/mpich_shar_*",
	"*/psm*_shm.*",	     "*/ucx_shm_*",    "*/Intel_MPI_*",	 "*/share/pmix*",
	"*/share/openmpi/*", "/etc/openmpi/*",
};

/** The standard reserves these names, so they also show an MPI that is linked statically. */
static bool has_mpi_name(const struct region *region)
{
	const char *name = region->name + (*region->name == 'P');
	return !strncmp(name, "MPI_", strlen("MPI_")) &&
	       isupper((unsigned char)name[strlen("MPI_")]);
}

bool is_mpi_code(const struct region *region)
{
	if (region->paradigm == OTF2_PARADIGM_USER)
		return false;
	return region->paradigm == OTF2_PARADIGM_MPI || has_mpi_name(region) ||
	       matches_any(base_name(region->description), libraries, COUNT_OF(libraries));
}

bool is_mpi_interface(const struct region *region)
{
	return strcasestr(region->name, "mpi_");
}

bool is_mpi_file(const char *path)
{
	return matches_any(path, own_files, COUNT_OF(own_files));
}
