/* Calls that would use the network. They link, and fail. */
#include <netdb.h>
#include <stdlib.h>

#include "kernel.h"
#include "refusal.h"
#include "syscall.h"

#define NO_NETWORK "a Rove job has no network, since connections could not move with it"

SYSCALL(socket) { return REFUSE("socket", EAFNOSUPPORT, NO_NETWORK); }
SYSCALL(socketpair) {
  return REFUSE("socketpair", EAFNOSUPPORT, "a Rove job has no sockets, but its threads can use pipes");
}

#define NEEDS_A_SOCKET(name) \
  SYSCALL(name, int, descriptor) { return descriptor < 0 ? -EBADF : -ENOTSOCK; }

NEEDS_A_SOCKET(accept)
NEEDS_A_SOCKET(accept4)
NEEDS_A_SOCKET(bind)
NEEDS_A_SOCKET(connect)
NEEDS_A_SOCKET(getpeername)
NEEDS_A_SOCKET(getsockname)
NEEDS_A_SOCKET(getsockopt)
NEEDS_A_SOCKET(listen)
NEEDS_A_SOCKET(recvfrom)
NEEDS_A_SOCKET(recvmsg)
NEEDS_A_SOCKET(sendmsg)
NEEDS_A_SOCKET(sendto)
NEEDS_A_SOCKET(setsockopt)
NEEDS_A_SOCKET(shutdown)

weak int getaddrinfo(const char *restrict host, const char *restrict service, const struct addrinfo *restrict hints,
                     struct addrinfo **restrict result) {
  __syscall_ret(REFUSE("getaddrinfo", ENETUNREACH, NO_NETWORK));
  return EAI_FAIL;
}

/* The rest of the family calls this. */
weak int gethostbyname2_r(const char *name, int family, struct hostent *host, char *buffer, size_t size,
                          struct hostent **result, int *error) {
  *result = NULL;
  *error = NO_RECOVERY;
  return -REFUSE("gethostbyname", ENETUNREACH, NO_NETWORK);
}
