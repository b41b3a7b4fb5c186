/* Energy from the model-specific registers, through the msr or the msr_safe driver. */
#include <errno.h>
#include <fcntl.h>

#include "base/hash_map.h"
#include "collectors/energy/interface.h"

#define FIRST_ZEN_FAMILY 0x17

struct registers {
	uint32_t unit;
	uint32_t counters[DOMAIN_COUNT]; /**< 0 where there is none. */
};

static const struct registers intel = {
	.unit = 0x606,
	.counters = { [DOMAIN_PACKAGE] = 0x611,
		      [DOMAIN_CORES] = 0x639,
		      [DOMAIN_DRAM] = 0x619,
		      [DOMAIN_GPU] = 0x641,
		      [DOMAIN_PLATFORM] = 0x64d },
};
static const struct registers amd = {
	.unit = 0xc0010299,
	.counters = { [DOMAIN_PACKAGE] = 0xc001029b, [DOMAIN_ONE_CORE] = 0xc001029a },
};

/* Intel's models that depart from the unit register. Each list ends with 0. */
/** Xeons from Haswell to Ice Lake, and Xeon Phi: DRAM counts in 2^-16 J. */
static const uint8_t fixed_dram_models[] = { 0x3f, 0x4f, 0x56, 0x55, 0x6a, 0x6c, 0x57, 0x85, 0 };
/** Sapphire and Emerald Rapids: the platform counts in whole joules. */
static const uint8_t fixed_platform_models[] = { 0x8f, 0xcf, 0 };
/** Silvermont and Airmont: the unit is a multiple of a microjoule. */
static const uint8_t microjoule_models[] = { 0x37, 0x4a, 0x4c, 0x5a, 0 };

struct search {
	energy_counters *counters;
	struct processor processor;
	const struct registers *registers;
	struct hash_map seen; /**< By domain, and the part of the machine that has one of it. */
};

static bool is_among(const struct processor *processor, const uint8_t *models)
{
	while (*models && *models != processor->model)
		models++;
	return *models && processor->is_intel && processor->family == 6;
}

static double unit_of(const struct processor *processor, enum energy_domain domain, uint64_t units)
{
	double power = (double)(UINT64_C(1) << (units >> 8 & 0x1f));
	if (domain == DOMAIN_DRAM && is_among(processor, fixed_dram_models))
		return 0x1p-16;
	if (domain == DOMAIN_PLATFORM && is_among(processor, fixed_platform_models))
		return 1;
	return is_among(processor, microjoule_models) ? power * 1e-6 : 1 / power;
}

static bool read_register(const struct energy_counter *counter, uint64_t *ret)
{
	if (!is_whole_count(pread(counter->fd, ret, sizeof(*ret), counter->address)))
		return false;
	*ret &= UINT32_MAX;
	return true;
}

/** @return A descriptor, or -1 with errno ENOENT only if neither driver is there. */
static int open_device(int cpu)
{
	AUTO_FREE char *plain = xasprintf("/dev/cpu/%d/msr", cpu);
	AUTO_FREE char *safe = xasprintf("%s_safe", plain);
	int fd = open(plain, O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	int error = errno;
	fd = open(safe, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		errno = error;
	return fd;
}

static bool is_first_of_its_part(struct search *search, enum energy_domain domain, int cpu)
{
	uint64_t part = domain == DOMAIN_PLATFORM ? 0 : (uint64_t)cpu_package(cpu) << 32;
	if (domain == DOMAIN_ONE_CORE)
		part |= (uint64_t)cpu_topology(cpu, "core_id", cpu);
	/* Intel counts for each die. AMD's dies all show their package's one counter. */
	else if (domain != DOMAIN_PLATFORM && search->processor.is_intel)
		part |= (uint64_t)cpu_topology(cpu, "die_id", 0);
	if (hash_map_get(&search->seen, domain, part))
		return false;
	hash_map_put(&search->seen, domain, part, 1);
	return true;
}

static char *add_register(struct search *search, enum energy_domain domain, int cpu)
{
	struct energy_counter counter = { .domain = domain,
					  .range = UINT64_C(1) << 32,
					  .fd = open_device(cpu),
					  .address = search->registers->unit };
	if (counter.fd < 0 && errno == ENOENT)
		return NULL;
	if (counter.fd < 0)
		return xasprintf("cannot open /dev/cpu/%d/msr or msr_safe: %m; run as root, or "
				 "join the group of msr_safe",
				 cpu);
	uint64_t units;
	bool has_unit = read_register(&counter, &units);
	counter.address = search->registers->counters[domain];
	/* A domain that the processor lacks gives an error, or stays at zero. */
	if (has_unit && read_register(&counter, &counter.last) && counter.last) {
		counter.joules = unit_of(&search->processor, domain, units);
		counter.number = counter_number(domain, cpu);
		array_append(search->counters, counter);
		return NULL;
	}
	close(counter.fd);
	if (domain != DOMAIN_PACKAGE)
		return NULL;
	return xasprintf("the MSRs %#x and %#x give no energy; with msr_safe, an administrator can "
			 "add them to /dev/cpu/msr_allowlist",
			 search->registers->unit, counter.address);
}

static char *find_registers(energy_counters *counters)
{
	struct search search = { .counters = counters, .processor = identify_processor() };
	if (search.processor.is_intel)
		search.registers = &intel;
	else if (search.processor.is_amd && search.processor.family >= FIRST_ZEN_FAMILY)
		search.registers = &amd;
	else
		return NULL;
	AUTO_ARRAY id_list cpus = list_online_cpus();
	char *reason = NULL;
	for (enum energy_domain domain = 0; domain < DOMAIN_COUNT; domain++) {
		array_for_each (cpu, &cpus)
			if (!reason && search.registers->counters[domain] &&
			    is_first_of_its_part(&search, domain, *cpu))
				reason = add_register(&search, domain, *cpu);
		if (!counters->count)
			break;
	}
	hash_map_free(&search.seen);
	return reason;
}

const struct energy_interface msr_interface = { "MSRs", find_registers, read_register };
