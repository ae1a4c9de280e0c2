/* The texts of errors as a program prints them natively, where scripts and expected outputs depend on them. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define ERROR(number, text) [number] = {#number, text}

static const struct {
  const char *name, *text;
} errors[] = {
  ERROR(0, "Success"),
  ERROR(EPERM, "Operation not permitted"),
  ERROR(ENOENT, "No such file or directory"),
  ERROR(ESRCH, "No such process"),
  ERROR(EINTR, "Interrupted system call"),
  ERROR(EIO, "Input/output error"),
  ERROR(ENXIO, "No such device or address"),
  ERROR(E2BIG, "Argument list too long"),
  ERROR(ENOEXEC, "Exec format error"),
  ERROR(EBADF, "Bad file descriptor"),
  ERROR(ECHILD, "No child processes"),
  ERROR(EAGAIN, "Resource temporarily unavailable"),
  ERROR(ENOMEM, "Cannot allocate memory"),
  ERROR(EACCES, "Permission denied"),
  ERROR(EFAULT, "Bad address"),
  ERROR(ENOTBLK, "Block device required"),
  ERROR(EBUSY, "Device or resource busy"),
  ERROR(EEXIST, "File exists"),
  ERROR(EXDEV, "Invalid cross-device link"),
  ERROR(ENODEV, "No such device"),
  ERROR(ENOTDIR, "Not a directory"),
  ERROR(EISDIR, "Is a directory"),
  ERROR(EINVAL, "Invalid argument"),
  ERROR(ENFILE, "Too many open files in system"),
  ERROR(EMFILE, "Too many open files"),
  ERROR(ENOTTY, "Inappropriate ioctl for device"),
  ERROR(ETXTBSY, "Text file busy"),
  ERROR(EFBIG, "File too large"),
  ERROR(ENOSPC, "No space left on device"),
  ERROR(ESPIPE, "Illegal seek"),
  ERROR(EROFS, "Read-only file system"),
  ERROR(EMLINK, "Too many links"),
  ERROR(EPIPE, "Broken pipe"),
  ERROR(EDOM, "Numerical argument out of domain"),
  ERROR(ERANGE, "Numerical result out of range"),
  ERROR(EDEADLK, "Resource deadlock avoided"),
  ERROR(ENAMETOOLONG, "File name too long"),
  ERROR(ENOLCK, "No locks available"),
  ERROR(ENOSYS, "Function not implemented"),
  ERROR(ENOTEMPTY, "Directory not empty"),
  ERROR(ELOOP, "Too many levels of symbolic links"),
  ERROR(ENOMSG, "No message of desired type"),
  ERROR(EIDRM, "Identifier removed"),
  ERROR(ECHRNG, "Channel number out of range"),
  ERROR(EL2NSYNC, "Level 2 not synchronized"),
  ERROR(EL3HLT, "Level 3 halted"),
  ERROR(EL3RST, "Level 3 reset"),
  ERROR(ELNRNG, "Link number out of range"),
  ERROR(EUNATCH, "Protocol driver not attached"),
  ERROR(ENOCSI, "No CSI structure available"),
  ERROR(EL2HLT, "Level 2 halted"),
  ERROR(EBADE, "Invalid exchange"),
  ERROR(EBADR, "Invalid request descriptor"),
  ERROR(EXFULL, "Exchange full"),
  ERROR(ENOANO, "No anode"),
  ERROR(EBADRQC, "Invalid request code"),
  ERROR(EBADSLT, "Invalid slot"),
  ERROR(EBFONT, "Bad font file format"),
  ERROR(ENOSTR, "Device not a stream"),
  ERROR(ENODATA, "No data available"),
  ERROR(ETIME, "Timer expired"),
  ERROR(ENOSR, "Out of streams resources"),
  ERROR(ENONET, "Machine is not on the network"),
  ERROR(ENOPKG, "Package not installed"),
  ERROR(EREMOTE, "Object is remote"),
  ERROR(ENOLINK, "Link has been severed"),
  ERROR(EADV, "Advertise error"),
  ERROR(ESRMNT, "Srmount error"),
  ERROR(ECOMM, "Communication error on send"),
  ERROR(EPROTO, "Protocol error"),
  ERROR(EMULTIHOP, "Multihop attempted"),
  ERROR(EDOTDOT, "RFS specific error"),
  ERROR(EBADMSG, "Bad message"),
  ERROR(EOVERFLOW, "Value too large for defined data type"),
  ERROR(ENOTUNIQ, "Name not unique on network"),
  ERROR(EBADFD, "File descriptor in bad state"),
  ERROR(EREMCHG, "Remote address changed"),
  ERROR(ELIBACC, "Can not access a needed shared library"),
  ERROR(ELIBBAD, "Accessing a corrupted shared library"),
  ERROR(ELIBSCN, ".lib section in a.out corrupted"),
  ERROR(ELIBMAX, "Attempting to link in too many shared libraries"),
  ERROR(ELIBEXEC, "Cannot exec a shared library directly"),
  ERROR(EILSEQ, "Invalid or incomplete multibyte or wide character"),
  ERROR(ERESTART, "Interrupted system call should be restarted"),
  ERROR(ESTRPIPE, "Streams pipe error"),
  ERROR(EUSERS, "Too many users"),
  ERROR(ENOTSOCK, "Socket operation on non-socket"),
  ERROR(EDESTADDRREQ, "Destination address required"),
  ERROR(EMSGSIZE, "Message too long"),
  ERROR(EPROTOTYPE, "Protocol wrong type for socket"),
  ERROR(ENOPROTOOPT, "Protocol not available"),
  ERROR(EPROTONOSUPPORT, "Protocol not supported"),
  ERROR(ESOCKTNOSUPPORT, "Socket type not supported"),
  ERROR(EOPNOTSUPP, "Operation not supported"),
  ERROR(EPFNOSUPPORT, "Protocol family not supported"),
  ERROR(EAFNOSUPPORT, "Address family not supported by protocol"),
  ERROR(EADDRINUSE, "Address already in use"),
  ERROR(EADDRNOTAVAIL, "Cannot assign requested address"),
  ERROR(ENETDOWN, "Network is down"),
  ERROR(ENETUNREACH, "Network is unreachable"),
  ERROR(ENETRESET, "Network dropped connection on reset"),
  ERROR(ECONNABORTED, "Software caused connection abort"),
  ERROR(ECONNRESET, "Connection reset by peer"),
  ERROR(ENOBUFS, "No buffer space available"),
  ERROR(EISCONN, "Transport endpoint is already connected"),
  ERROR(ENOTCONN, "Transport endpoint is not connected"),
  ERROR(ESHUTDOWN, "Cannot send after transport endpoint shutdown"),
  ERROR(ETOOMANYREFS, "Too many references: cannot splice"),
  ERROR(ETIMEDOUT, "Connection timed out"),
  ERROR(ECONNREFUSED, "Connection refused"),
  ERROR(EHOSTDOWN, "Host is down"),
  ERROR(EHOSTUNREACH, "No route to host"),
  ERROR(EALREADY, "Operation already in progress"),
  ERROR(EINPROGRESS, "Operation now in progress"),
  ERROR(ESTALE, "Stale file handle"),
  ERROR(EUCLEAN, "Structure needs cleaning"),
  ERROR(ENOTNAM, "Not a XENIX named type file"),
  ERROR(ENAVAIL, "No XENIX semaphores available"),
  ERROR(EISNAM, "Is a named type file"),
  ERROR(EREMOTEIO, "Remote I/O error"),
  ERROR(EDQUOT, "Disk quota exceeded"),
  ERROR(ENOMEDIUM, "No medium found"),
  ERROR(EMEDIUMTYPE, "Wrong medium type"),
  ERROR(ECANCELED, "Operation canceled"),
  ERROR(ENOKEY, "Required key not available"),
  ERROR(EKEYEXPIRED, "Key has expired"),
  ERROR(EKEYREVOKED, "Key has been revoked"),
  ERROR(EKEYREJECTED, "Key was rejected by service"),
  ERROR(EOWNERDEAD, "Owner died"),
  ERROR(ENOTRECOVERABLE, "State not recoverable"),
  ERROR(ERFKILL, "Operation not possible due to RF-kill"),
  ERROR(EHWPOISON, "Memory page has hardware error"),
};

static int is_listed(int error) { return (unsigned)error < sizeof errors / sizeof *errors && errors[error].name; }

weak const char *strerrorname_np(int error) { return is_listed(error) ? errors[error].name : NULL; }
weak const char *strerrordesc_np(int error) { return is_listed(error) ? errors[error].text : NULL; }

static char *describe(int error) {
  static _Thread_local char text[sizeof "Unknown error -2147483648"];
  if (is_listed(error))
    return (char *)errors[error].text;
  snprintf(text, sizeof text, "Unknown error %d", error);
  return text;
}

weak_alias(describe, strerror);

weak char *strerror_l(int error, locale_t locale) { return describe(error); }

weak int __xpg_strerror_r(int error, char *buffer, size_t size) {
  size_t length = strlcpy(buffer, describe(error), size);
  return !is_listed(error) ? EINVAL : length < size ? 0 : ERANGE;
}

/* This is what a program gets without _GNU_SOURCE. */
weak int posix_strerror_r(int error, char *buffer, size_t size) __asm__("strerror_r");
int posix_strerror_r(int error, char *buffer, size_t size) { return __xpg_strerror_r(error, buffer, size); }

/* It always fills the buffer, for the sake of code that expects POSIX's form wherever __GLIBC__ is not defined. */
weak char *strerror_r(int error, char *buffer, size_t size) {
  __xpg_strerror_r(error, buffer, size);
  return is_listed(error) ? describe(error) : buffer;
}
