/* What the guest keeps of a derived datatype: how it was made. The host has its layout. */
#pragma once

#include "library.h"

/* A constructor's arguments, in the order of MPI_Type_get_contents. The addresses are MPI_Aint, the rest int. */
struct numbers {
    const void *values;
    int count;
};
struct recipe {
    int combiner;
    struct numbers integers[8], addresses, types;
};

/* Takes the host's answer to `define_type`, and gives the program the new datatype. */
int adopt_type(int answer, const struct recipe *recipe, MPI_Datatype *newtype) INTERNAL(adopt_type);
