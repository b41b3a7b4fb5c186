#include "launcher/program.h"

#include <errno.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/installation.h"

#define PRELOAD_SEPARATORS ": "

/* Ours comes first and once: a second copy of the library would record every call again. */
static char *preload_list(const char *library)
{
	AUTO_FREE char *others = list_without("LD_PRELOAD", PRELOAD_SEPARATORS, basename(library));
	return xasprintf("%s%s%s", library, *others ? ":" : "", others);
}

static bool change_identity(const struct program_setup *setup)
{
	const struct identity *user = &setup->identity;
	if (!user->change)
		return true;
	if (initgroups(user->name, user->gid) || setgid(user->gid) || setuid(user->uid))
		return log_fail(
			"cannot become the user %s: %m; that needs CAP_SETUID and CAP_SETGID",
			user->name);
	if (setup->library && access(setup->library, R_OK))
		return log_fail("the user %s cannot read %s: %m; install lo2s where all users can",
				user->name, setup->library);
	return true;
}

/** @return Only on failure, with the exit status. */
static int exec_program(const struct program_setup *setup)
{
	const char *name = setup->arguments[0];
	execvp(setup->file ? setup->file : name, setup->arguments);
	int error = errno;
	struct stat file;
	bool exists = !stat(name, &file);
	bool is_path = strchr(name, '/');
	errno = error;
	if (error != ENOENT)
		log_error("cannot run '%s': %m; give an executable file that you may run", name);
	else if (exists && is_path)
		log_error(
			"cannot run '%s': its interpreter is missing; check its #! line or loader",
			name);
	else if (exists && S_ISREG(file.st_mode))
		log_error("cannot find '%s' in PATH; did you mean ./%s?", name, name);
	else
		log_error("cannot find '%s'%s; check the program's name", name,
			  is_path ? "" : " in PATH");
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

/** @param ready Becomes part of the environment. */
static bool set_variables(const struct program_setup *setup, struct writer_ready *ready)
{
	AUTO_FREE char *preload = preload_list(setup->library);
	if (setenv("LD_PRELOAD", preload, true) || setenv(SESSION_VARIABLE, ready->session, true))
		return false;
	for (char *variable = ready->variables; *variable; variable += strlen(variable) + 1) {
		if (putenv(variable))
			return false;
	}
	return true;
}

/** @return Only on failure, with the exit status. */
static int become_program(const struct program_setup *setup, int socket)
{
	struct writer_ready ready;
	if (recv(socket, &ready, sizeof(ready), 0) != sizeof(ready))
		return EXIT_TRACER_ERROR;
	ready.session[sizeof(ready.session) - 1] = '\0';
	if (setup->library && !set_variables(setup, &ready)) {
		log_error("cannot set the program's environment: %m");
		return EXIT_TRACER_ERROR;
	}
	if (!change_identity(setup))
		return EXIT_TRACER_ERROR;
	/* The library does the same, but a static program lacks it. */
	if (ready.ptracer)
		prctl(PR_SET_PTRACER, ready.ptracer);
	sigaction(SIGCHLD, &setup->child_action, NULL);
	sigprocmask(SIG_SETMASK, &setup->signal_mask, NULL);
	return exec_program(setup);
}

int program_run_untouched(const struct program_setup *setup)
{
	if (!change_identity(setup))
		return EXIT_TRACER_ERROR;
	return exec_program(setup);
}

/* From here on, signals wait for supervise(), which needs SIGCHLD even where it was ignored. */
static void hold_signals(struct program_setup *setup)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &setup->signal_mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &setup->child_action);
}

struct child program_fork(struct program_setup *setup)
{
	hold_signals(setup);
	struct child program = child_fork();
	if (program.pid) {
		descriptors_keep_only(program.socket);
		program.socket = KEPT_SOCKET_FD;
		return program;
	}
	int status = become_program(setup, program.socket);
	/* The status alone could also be the program's own. */
	send(program.socket, "", 1, MSG_NOSIGNAL);
	_exit(status);
}

void program_release(const struct child *program, const struct writer_ready *ready)
{
	send(program->socket, ready, sizeof(*ready), MSG_NOSIGNAL);
}

bool program_started(const struct child *program)
{
	char failure;
	return recv(program->socket, &failure, 1, MSG_DONTWAIT | MSG_PEEK) != 1;
}
