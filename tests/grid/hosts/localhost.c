/* Slurm listens on every address, or on that of the machine's name. This makes the name loopback's. */
#include <stdio.h>

int gethostname(char *name, size_t size) { return snprintf(name, size, "localhost") < 0; }
