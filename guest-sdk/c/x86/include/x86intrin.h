/* All of x86's intrinsics that Rove has. */
#pragma once
#include <immintrin.h>
