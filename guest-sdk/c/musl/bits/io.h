/* A guest has no I/O ports, and x86-64's header reaches them in assembly. */
