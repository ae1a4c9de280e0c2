/* Who and where a guest is. It is the same on every host, so that a move cannot be seen. */
#pragma once

#define ROVE_HOST_NAME "rove"
#define ROVE_USER_NAME "guest"
