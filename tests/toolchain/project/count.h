#ifdef __cplusplus
extern "C"
#endif
void count_in_c(volatile int *counter);
