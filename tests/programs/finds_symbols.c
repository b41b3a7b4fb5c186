// Prints which of the named functions dlsym finds, and then which of some weak references resolve.
// An old glibc's libpthread is linked, as the library would bring that.
// build: -Wl,--no-as-needed -lpthread -ldl
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdio.h>

#define WEAK(name)                                                                                 \
	extern void weak_##name(void) __asm__(#name) __attribute__((weak));                        \
	printf("weak %s %d\n", #name, weak_##name != NULL)

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		Dl_info info;
		void *found = dlsym(RTLD_DEFAULT, argv[i]);
		printf("%s %s\n", argv[i], found && dladdr(found, &info) ? info.dli_fname : "none");
	}
	WEAK(close_range);
	WEAK(closefrom);
	WEAK(getdents64);
	WEAK(stat);
	WEAK(shm_open);
	WEAK(login_tty);
	return 0;
}
