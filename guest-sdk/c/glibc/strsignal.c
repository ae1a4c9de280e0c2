/* The texts of signals as a program prints them natively. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define SIGNAL(name, text) [SIG##name] = {#name, text}

static const struct {
  const char *name, *text;
} signals[] = {
  SIGNAL(HUP, "Hangup"),
  SIGNAL(INT, "Interrupt"),
  SIGNAL(QUIT, "Quit"),
  SIGNAL(ILL, "Illegal instruction"),
  SIGNAL(TRAP, "Trace/breakpoint trap"),
  SIGNAL(ABRT, "Aborted"),
  SIGNAL(BUS, "Bus error"),
  SIGNAL(FPE, "Floating point exception"),
  SIGNAL(KILL, "Killed"),
  SIGNAL(USR1, "User defined signal 1"),
  SIGNAL(SEGV, "Segmentation fault"),
  SIGNAL(USR2, "User defined signal 2"),
  SIGNAL(PIPE, "Broken pipe"),
  SIGNAL(ALRM, "Alarm clock"),
  SIGNAL(TERM, "Terminated"),
  SIGNAL(STKFLT, "Stack fault"),
  SIGNAL(CHLD, "Child exited"),
  SIGNAL(CONT, "Continued"),
  SIGNAL(STOP, "Stopped (signal)"),
  SIGNAL(TSTP, "Stopped"),
  SIGNAL(TTIN, "Stopped (tty input)"),
  SIGNAL(TTOU, "Stopped (tty output)"),
  SIGNAL(URG, "Urgent I/O condition"),
  SIGNAL(XCPU, "CPU time limit exceeded"),
  SIGNAL(XFSZ, "File size limit exceeded"),
  SIGNAL(VTALRM, "Virtual timer expired"),
  SIGNAL(PROF, "Profiling timer expired"),
  SIGNAL(WINCH, "Window changed"),
  SIGNAL(POLL, "I/O possible"),
  SIGNAL(PWR, "Power failure"),
  SIGNAL(SYS, "Bad system call"),
};

static int is_listed(int number) { return number > 0 && number < sizeof signals / sizeof *signals; }

weak const char *sigabbrev_np(int number) { return is_listed(number) ? signals[number].name : NULL; }
weak const char *sigdescr_np(int number) { return is_listed(number) ? signals[number].text : NULL; }

weak char *strsignal(int number) {
  static _Thread_local char text[sizeof "Unknown signal -2147483648"];
  if (is_listed(number))
    return (char *)signals[number].text;
  if (number >= SIGRTMIN && number <= SIGRTMAX)
    snprintf(text, sizeof text, "Real-time signal %d", number - SIGRTMIN);
  else
    snprintf(text, sizeof text, "Unknown signal %d", number);
  return text;
}
