// To be preloaded into a server that has no option for its address: keeps it on loopback.
// build: -shared -fPIC
#include "work.h"

#include <netinet/in.h>

int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	struct sockaddr_in loopback = { AF_INET,
					address.__sockaddr_in__->sin_port,
					{ htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in6 mapped = { AF_INET6, loopback.sin_port };
	mapped.sin6_addr.s6_addr16[5] = 0xffff;
	mapped.sin6_addr.s6_addr32[3] = loopback.sin_addr.s_addr;
	if (address.__sockaddr__->sa_family == AF_INET6)
		return (int)syscall(SYS_bind, fd, &mapped, sizeof(mapped));
	if (address.__sockaddr__->sa_family == AF_INET)
		return (int)syscall(SYS_bind, fd, &loopback, sizeof(loopback));
	return (int)syscall(SYS_bind, fd, address.__sockaddr__, size);
}
