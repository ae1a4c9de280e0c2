void inc_(int *n, const char *unused) { ++*n; }
