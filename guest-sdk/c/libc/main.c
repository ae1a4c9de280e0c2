/* Starts a `main` that takes the environment as a third parameter. Clang gives the usual kinds
 * other symbols, which the C library calls, so this file is linked only for that one. */
extern char **environ;

int three_parameter_main(int, char **, char **) __asm__("main");

int __main_argc_argv(int argc, char **argv) { return three_parameter_main(argc, argv, environ); }
