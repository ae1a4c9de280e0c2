/* An old name for <errno.h>, which glibc accepts without a warning. */
#include <errno.h>
