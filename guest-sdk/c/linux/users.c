/* The user database. A job has no /etc, and programs expect to find at least their own user and group. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "identity.h"

/* These are musl's: each reads the next entry of a file into memory that it allocates. */
hidden int __getpwent_a(FILE *, struct passwd *, char **text, size_t *size, struct passwd **result);
hidden int __getgrent_a(FILE *, struct group *, char **text, size_t *size, char ***members, size_t *count,
                        struct group **result);

/* Opens the file if the program can see one, and otherwise a stream with the guest's own entry. */
static FILE *open_database(const char *path, const char *own_entry) {
  int error = errno;
  FILE *file = fopen(path, "re");
  errno = error;
  if (!file && (file = fmemopen(NULL, BUFSIZ, "w+"))) {
    fprintf(file, own_entry, getuid(), getgid());
    rewind(file);
  }
  return file;
}

/* musl's getpwnam, getpwuid and their `_r` forms call this. It looks for the id if `name` is null. */
int __getpw_a(const char *name, uid_t id, struct passwd *user, char **text, size_t *size, struct passwd **result) {
  *result = NULL;
  FILE *file = open_database("/etc/passwd", ROVE_USER_NAME ":x:%1$u:%2$u::/:/bin/sh\n");
  if (!file)
    return errno;
  int error;
  do
    error = __getpwent_a(file, user, text, size, result);
  while (*result && (name ? strcmp(name, user->pw_name) : id != user->pw_uid));
  fclose(file);
  return error;
}

int __getgr_a(const char *name, gid_t id, struct group *group, char **text, size_t *size, char ***members,
              size_t *count, struct group **result) {
  *result = NULL;
  FILE *file = open_database("/etc/group", ROVE_USER_NAME ":x:%2$u:\n");
  if (!file)
    return errno;
  int error;
  do
    error = __getgrent_a(file, group, text, size, members, count, result);
  while (*result && (name ? strcmp(name, group->gr_name) : id != group->gr_gid));
  fclose(file);
  return error;
}

weak char *getlogin(void) {
  char *name = getenv("LOGNAME");
  return name ? name : ROVE_USER_NAME;
}
