/* Making connections, which a guest cannot. */
#include_next <sys/socket.h>

#ifndef _ROVE_SYS_SOCKET_H
#define _ROVE_SYS_SOCKET_H
#include <__rove_libc.h>

_ROVE_C int socket(int, int, int);
_ROVE_C int socketpair(int, int, int, int[2]);
_ROVE_C int connect(int, const struct sockaddr *, socklen_t);
_ROVE_C int bind(int, const struct sockaddr *, socklen_t);
_ROVE_C int listen(int, int);
_ROVE_C int setsockopt(int, int, int, const void *, socklen_t);
#endif
