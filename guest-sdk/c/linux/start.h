/* Clang names `main` after its parameters, since a call must have its callee's exact type. Start-up
 * calls the form with none. For each form that the program lacks, the linker finds a file here that
 * calls the next one. */
#pragma once

extern int __rove_argument_count;
extern char **__rove_arguments;

int __main_void(void);
int __main_argc_argv(int count, char **arguments);
int __main_with_environment(int count, char **arguments, char **environment) __asm__("main");
