/* What OpenBLAS says about itself. */
#include <cblas.h>

char *openblas_get_corename(void) { return "WASM128"; }
char *openblas_get_config(void) { return "OpenBLAS 0.3.29 USE_OPENMP WASM128"; }
int openblas_get_parallel(void) { return OPENBLAS_OPENMP; }
int openblas_get_parallel_(void) { return OPENBLAS_OPENMP; }
