#include "writer/symbols/debug_server.h"

#include <errno.h>
#include <pthread.h>

#include "base/lazy_library.h"
#include "base/memory.h"

#if HAVE_DEBUGINFOD
#include <elfutils/debuginfod.h>

static struct {
	LAZY_POINTER(debuginfod_begin);
	LAZY_POINTER(debuginfod_end);
	LAZY_POINTER(debuginfod_find_debuginfo);
} client;

static const char *load_client(void)
{
	static const struct lazy_function functions[] = {
		LAZY_FUNCTION(client, debuginfod_begin),
		LAZY_FUNCTION(client, debuginfod_end),
		LAZY_FUNCTION(client, debuginfod_find_debuginfo),
	};
	static struct lazy_library library = { .file = "libdebuginfod.so.1",
					       .functions = functions,
					       .function_count = COUNT_OF(functions) };
	return lazy_library_load(&library) ? NULL : library.failure;
}

/* @return 0 or an errno. */
static int download(const char *build_id, char **path_ret)
{
	debuginfod_client *connection = client.debuginfod_begin();
	if (!connection)
		return ENOMEM;
	/* A length of 0 says that the id is in hexadecimal. */
	AUTO_CLOSE int fd = client.debuginfod_find_debuginfo(
		connection, (const unsigned char *)build_id, 0, path_ret);
	client.debuginfod_end(connection);
	return fd < 0 ? -fd : 0;
}
#else
static const char *load_client(void)
{
	return "this lo2s was built without it";
}

static int download(const char *build_id, char **path_ret)
{
	(void)build_id;
	*path_ret = NULL;
	return ENOSYS;
}
#endif

struct debug_server {
	pthread_mutex_t lock;
	int error;
};

char *debug_server_check(void)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!servers || !servers[strspn(servers, " \t\r\n")])
		return xstrdup("DEBUGINFOD_URLS names no server; set it, or use --dwarf local");
	const char *failure = load_client();
	if (!failure)
		return NULL;
	return xasprintf("libdebuginfod is missing (%s); install it, or use --dwarf local",
			 failure);
}

struct debug_server *debug_server_create(void)
{
	/* By itself, the library waits 90 s three times over, and for ever on a slow download. */
	setenv("DEBUGINFOD_TIMEOUT", "10", false);
	setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
	setenv("DEBUGINFOD_MAXTIME", "120", false);
	struct debug_server *server = xcalloc(1, sizeof(*server));
	pthread_mutex_init(&server->lock, NULL);
	return server;
}

void debug_server_destroy(struct debug_server *server)
{
	if (server)
		pthread_mutex_destroy(&server->lock);
	free(server);
}

char *debug_server_fetch(struct debug_server *server, const char *build_id)
{
	if (!server || !*build_id)
		return NULL;
	char *path = NULL;
	pthread_mutex_lock(&server->lock);
	int error = server->error ? server->error : download(build_id, &path);
	if (error != ENOENT)
		server->error = error;
	pthread_mutex_unlock(&server->lock);
	return error ? NULL : path;
}

int debug_server_error(const struct debug_server *server)
{
	return server ? server->error : 0;
}
