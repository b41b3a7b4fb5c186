/* lo2s-nec-reader: calls libveosinfo, which aborts its process when VEOS does not answer. */
#include <errno.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/lazy_library.h"
#include "base/log.h"
#include "base/memory.h"
#include "collectors/helper.h"
#include "collectors/nec/protocol.h"

#define LIBRARY "libveosinfo.so.3"
#define LIBRARY_FOLDER "/opt/nec/ve/veos/lib64"
#define ENGINE_ONLINE 0
#define FIRST_COUNTER_REGISTER 1
#define ADDRESS_REGISTER 19

struct engine_list {
	int numbers[MAX_ENGINES], states[MAX_ENGINES], cores[MAX_ENGINES];
	int count;
};

/** Each returns 0, or less with errno set. */
static struct {
	int (*ve_node_info)(struct engine_list *ret);
	/** Writes no zero after the path. */
	int (*ve_sysfs_path_info)(int engine, char *ret);
	int (*ve_get_regvals)(int engine, pid_t task, int count, int *registers, uint64_t *ret);
} veos;

static char *load(void)
{
	static const struct lazy_function functions[] = {
		LAZY_FUNCTION(veos, ve_node_info),
		LAZY_FUNCTION(veos, ve_sysfs_path_info),
		LAZY_FUNCTION(veos, ve_get_regvals),
	};
	static struct lazy_library by_name = { LIBRARY, functions,
					       .function_count = COUNT_OF(functions) };
	static struct lazy_library by_path = { LIBRARY_FOLDER "/" LIBRARY, functions,
					       .function_count = COUNT_OF(functions) };
	if (lazy_library_load(&by_name) || lazy_library_load(&by_path))
		return NULL;
	return xasprintf("%s; use a node with VEOS, and add the library's folder to "
			 "LD_LIBRARY_PATH unless it is " LIBRARY_FOLDER,
			 access(by_path.file, F_OK) ? by_name.failure : by_path.failure);
}

static char *find_engines(struct discovery *discovery)
{
	/* With room to spare, should a release of VEOS allow more engines. */
	struct engine_list lists[16] = { 0 };
	if (veos.ve_node_info(lists))
		return xasprintf("cannot list the vector engines: %m; see vecmd state get");
	for (int i = 0; i < lists->count && i < MAX_ENGINES; i++) {
		struct engine_info *engine = &discovery->engines[discovery->count];
		char folder[PATH_MAX] = "";
		if (lists->states[i] != ENGINE_ONLINE ||
		    veos.ve_sysfs_path_info(lists->numbers[i], folder) ||
		    strlen(folder) >= sizeof(engine->folder))
			continue;
		engine->number = lists->numbers[i];
		memcpy(engine->folder, folder, sizeof(engine->folder));
		discovery->count++;
	}
	if (discovery->count)
		return NULL;
	return xstrdup(lists->count ? "no vector engine is online; see vecmd state get"
				    : "there is no /dev/veslot*; use a node with a vector engine");
}

static void read_registers(const struct request *request, struct reply *reply)
{
	int registers[ENGINE_COUNTERS + 1];
	uint64_t values[COUNT_OF(registers)] = { 0 };
	for (int i = 0; i < ENGINE_COUNTERS; i++)
		registers[i] = FIRST_COUNTER_REGISTER + i;
	registers[ENGINE_COUNTERS] = ADDRESS_REGISTER;
	memset(reply, 0, sizeof(*reply));
	errno = 0;
	if (veos.ve_get_regvals(request->engine, request->task, COUNT_OF(registers), registers,
				values))
		reply->error = errno ? errno : EIO;
	memcpy(reply->counters, values, sizeof(reply->counters));
	reply->address = values[ENGINE_COUNTERS];
}

int main(void)
{
	if (!helper_enter()) {
		log_error(READER_PROGRAM " is started by lo2s-run --accel nec; use that");
		return EXIT_FAILURE;
	}
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });

	static struct discovery discovery;
	AUTO_FREE char *reason = load();
	if (!reason)
		reason = find_engines(&discovery);
	snprintf(discovery.reason, sizeof(discovery.reason), "%s", reason ? reason : "");
	send(HELPER_SOCKET, &discovery, sizeof(discovery), MSG_NOSIGNAL);
	struct request request;
	while (!reason && recv(HELPER_SOCKET, &request, sizeof(request), 0) == sizeof(request)) {
		struct reply reply;
		read_registers(&request, &reply);
		send(HELPER_SOCKET, &reply, sizeof(reply), MSG_NOSIGNAL);
	}
	return EXIT_SUCCESS;
}
