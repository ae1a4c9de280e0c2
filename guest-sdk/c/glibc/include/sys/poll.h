/* An old name for <poll.h>, which glibc accepts without a warning. */
#include <poll.h>
