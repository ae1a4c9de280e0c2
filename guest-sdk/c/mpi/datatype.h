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
    /* What a datatype for a kind of Fortran's stands for. */
    MPI_Datatype basic;
};

/* Takes the host's answer to `define_type`, and gives the program the new datatype. */
int adopt_type(int answer, const struct recipe *recipe, MPI_Datatype *newtype) INTERNAL(adopt_type);

/* The elements of one item, and their bytes when packed and in external32. */
struct signature {
    MPI_Count elements, size, external_size;
    /* The predefined datatype that all elements have, or null. */
    MPI_Datatype basic;
};

struct derived {
    struct object object;
    /* Those that the program holds. */
    int handles;
    /* Its handles, and the recipes and requests that name it. */
    int users;
    int combiner, integers, addresses, types;
    struct signature signature;
    /* The addresses, and then the integers and the datatypes. */
    MPI_Aint contents[];
};
extern struct table derived_types INTERNAL(derived_types);
static inline int *integers_of(const struct derived *derived) {
    return (int *)(derived->contents + derived->addresses);
}
static inline int *parts_of(const struct derived *derived) { return integers_of(derived) + derived->integers; }

/* predefined.c */
struct predefined {
    const char *name;
    /* How its numbers change their size, or are made canonical. */
    enum { BITS, SIGNED, TRUTH } meaning;
    /* An element is `numbers` numbers, each of these sizes. */
    unsigned char numbers, size, external_size;
    /* Unless they are null, it is these two elements instead. */
    MPI_Datatype pair[2];
};
enum { PREDEFINED_TYPES = MPI_UB - MPI_CHAR + 1 };
extern const struct predefined predefined_types[PREDEFINED_TYPES] INTERNAL(predefined_types);
static inline bool is_predefined(MPI_Datatype type) { return type >= MPI_CHAR && type <= MPI_UB; }

/* signatures.c. The datatypes are valid, though the program may have freed them. */
struct signature signature_of(MPI_Datatype type) INTERNAL(signature_of);
struct signature compose_signature(const struct derived *derived) INTERNAL(compose_signature);
/* Calls `visit` for `count` elements from `first`, with those of one datatype together, until it gives an error. */
typedef int element_visitor(void *state, MPI_Datatype basic, MPI_Count count);
int visit_elements(MPI_Datatype type, MPI_Count first, MPI_Count count, element_visitor *visit,
                   void *state) INTERNAL(visit_elements);
