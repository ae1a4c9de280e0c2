#include_next <stdint.h>
#include <features.h>
#include <bits/types.h>
