/* An old name for <fcntl.h>, which glibc accepts without a warning. */
#include <fcntl.h>
