/* An old name for <termios.h>, which glibc accepts without a warning. */
#include <termios.h>
