/* Looking hosts up, which a guest cannot. */

#ifndef _ROVE_NETDB_H
#define _ROVE_NETDB_H
#include <__rove_libc.h>
#include <netinet/in.h>
#include <sys/socket.h>

struct hostent {
  char *h_name, **h_aliases;
  int h_addrtype, h_length;
  char **h_addr_list;
};
#define h_addr h_addr_list[0]

struct addrinfo {
  int ai_flags, ai_family, ai_socktype, ai_protocol;
  socklen_t ai_addrlen;
  struct sockaddr *ai_addr;
  char *ai_canonname;
  struct addrinfo *ai_next;
};

_ROVE_C struct hostent *gethostbyname(const char *);
_ROVE_C int getaddrinfo(const char *, const char *, const struct addrinfo *, struct addrinfo **);
_ROVE_C void freeaddrinfo(struct addrinfo *);
#endif
