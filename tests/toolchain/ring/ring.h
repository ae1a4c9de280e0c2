/* The sum, over all ranks, of the threads that each has. */
int count_threads(void);
