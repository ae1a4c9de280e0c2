/* An old name for <signal.h>, which glibc accepts without a warning. */
#include <signal.h>
