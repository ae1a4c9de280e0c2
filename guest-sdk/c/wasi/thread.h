#pragma once

/* For a thread that ends: leaves the blocks that it has kept to the others. */
void __rove_stop_keeping_blocks(void);
