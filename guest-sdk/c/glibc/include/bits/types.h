/* glibc's private names for types, which programs use all the same. */
#ifndef _BITS_TYPES_H
#define _BITS_TYPES_H 1
typedef signed char __int8_t;
typedef unsigned char __uint8_t, __u_char;
typedef short __int16_t;
typedef unsigned short __uint16_t, __u_short;
typedef int __int32_t, __pid_t, __clockid_t;
typedef unsigned __uint32_t, __u_int, __uid_t, __gid_t, __mode_t, __useconds_t, __socklen_t;
typedef long __int64_t, __intmax_t, __intptr_t, __ssize_t, __off_t, __off64_t, __time_t, __clock_t, __suseconds_t;
typedef unsigned long __uint64_t, __uintmax_t, __u_long, __dev_t, __ino_t;
#endif
