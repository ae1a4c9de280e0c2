/* An old name for <unistd.h>, which glibc accepts without a warning. */
#include <unistd.h>
