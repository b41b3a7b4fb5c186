#include "writer/symbols/debug_server.h"

#include <errno.h>
#include <pthread.h>

#include "base/lazy_library.h"
#include "base/memory.h"

#if HAVE_DEBUGINFOD
#include <elfutils/debuginfod.h>

LAZY_LIBRARY(client, "libdebuginfod.so.1", debuginfod_begin, debuginfod_end,
	     debuginfod_find_debuginfo);

static const char *load_client(void)
{
	return lazy_library_load(&client_library) ? NULL : client_library.failure;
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

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int first_error;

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

void debug_server_set_limits(void)
{
	/* By itself, the library waits 90 s three times over, and for ever on a slow download. */
	setenv("DEBUGINFOD_TIMEOUT", "10", false);
	setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
	setenv("DEBUGINFOD_MAXTIME", "120", false);
}

char *debug_server_fetch(const char *build_id)
{
	if (!*build_id)
		return NULL;
	char *path = NULL;
	pthread_mutex_lock(&lock);
	int error = first_error ? first_error : download(build_id, &path);
	if (error != ENOENT)
		first_error = error;
	pthread_mutex_unlock(&lock);
	return error ? NULL : path;
}

int debug_server_error(void)
{
	return first_error;
}
