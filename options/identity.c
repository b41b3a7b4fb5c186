/* -u and -U. */
#include <pwd.h>

#include "base/log.h"
#include "options/options.h"

static const struct passwd *user_with_number(const char *text)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);
	return end != text && !*end && number == (uid_t)number ? getpwuid((uid_t)number) : NULL;
}

static const struct passwd *named_user(const char *name)
{
	const struct passwd *user = getpwnam(name);
	if (!user)
		user = user_with_number(name);
	if (!user)
		log_error("there is no user '%s'; give --as-user a name that 'id' knows", name);
	return user;
}

static const struct passwd *caller_of_sudo(void)
{
	const char *number = getenv("SUDO_UID");
	const struct passwd *user = number ? user_with_number(number) : NULL;
	if (!user)
		log_error("--drop-root finds no user in SUDO_UID; start lo2s-run with sudo, or use "
			  "--as-user NAME");
	return user;
}

bool options_identity(struct identity *ret)
{
	*ret = (struct identity){ .uid = geteuid(), .gid = getegid() };
	bool is_root = !ret->uid;
	if (!run_options.as_user && !(run_options.drop_root && is_root))
		return true;
	const struct passwd *user =
		run_options.as_user ? named_user(run_options.as_user) : caller_of_sudo();
	if (!user)
		return false;
	if (user->pw_uid == ret->uid)
		return true;
	if (!is_root)
		return log_fail(
			"only root can run a program as %s; use sudo, or leave out --as-user",
			user->pw_name);
	*ret = (struct identity){ .change = true, .uid = user->pw_uid, .gid = user->pw_gid };
	snprintf(ret->name, sizeof(ret->name), "%s", user->pw_name);
	return true;
}
