/* The datatypes for Fortran's kinds, by their size or by their precision and range. */
#include "datatype.h"

#include <pthread.h>

/* Each class begins with its smallest kind. */
static const struct kind_of_number {
    int typeclass, precision, range;
    MPI_Datatype type;
} kinds[] = {
    {MPI_TYPECLASS_INTEGER, 0, 2, MPI_INTEGER1},     {MPI_TYPECLASS_INTEGER, 0, 4, MPI_INTEGER2},
    {MPI_TYPECLASS_INTEGER, 0, 9, MPI_INTEGER4},     {MPI_TYPECLASS_INTEGER, 0, 18, MPI_INTEGER8},
    {MPI_TYPECLASS_INTEGER, 0, 38, MPI_INTEGER16},   {MPI_TYPECLASS_REAL, 6, 37, MPI_REAL4},
    {MPI_TYPECLASS_REAL, 15, 307, MPI_REAL8},        {MPI_TYPECLASS_REAL, 33, 4931, MPI_REAL16},
    {MPI_TYPECLASS_COMPLEX, 6, 37, MPI_COMPLEX8},    {MPI_TYPECLASS_COMPLEX, 15, 307, MPI_COMPLEX16},
    {MPI_TYPECLASS_COMPLEX, 33, 4931, MPI_COMPLEX32},
};
#define EACH_KIND(kind) \
    for (const struct kind_of_number *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++)

int MPI_Type_match_size(int typeclass, int size, MPI_Datatype *type) {
    EACH_KIND(kind) {
        if (kind->typeclass == typeclass && signature_of(kind->type).size == size) {
            ANSWER(WORLD, type, kind->type);
        }
    }
    return RAISE(WORLD, MPI_ERR_ARG);
}

/* These datatypes cannot be freed, so the same arguments give the same one again. */
static struct made {
    struct made *next;
    int combiner, precision, range;
    MPI_Datatype type;
} *made;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;

static int find_or_make(struct made wanted, MPI_Datatype basic, MPI_Datatype *type) {
    for (const struct made *it = made; it; it = it->next) {
        if (it->combiner == wanted.combiner && it->precision == wanted.precision && it->range == wanted.range) {
            *type = it->type;
            return MPI_SUCCESS;
        }
    }
    TEMPORARY struct made *entry = malloc(sizeof *entry);
    NEED(entry, NO_MEM);
    bool has_precision = wanted.combiner != MPI_COMBINER_F90_INTEGER;
    struct recipe recipe = {wanted.combiner, {{&wanted.precision, has_precision}, {&wanted.range, 1}}, .basic = basic};
    TRY(adopt_type(host(define_type)(&(struct block){basic, 0, 1, 1}, 1, NATURAL, 0, 0), &recipe, type));
    *entry = (struct made){made, wanted.combiner, wanted.precision, wanted.range, *type};
    made = entry;
    entry = NULL;
    return host(commit_type)(*type);
}

/* MPI_UNDEFINED is negative, so it asks for nothing. */
static int select_kind(int typeclass, int combiner, int precision, int range, MPI_Datatype *type) {
    NEED(type && (precision != MPI_UNDEFINED || range != MPI_UNDEFINED), ARG);
    EACH_KIND(kind) {
        if (kind->typeclass == typeclass && kind->precision >= precision && kind->range >= range) {
            pthread_mutex_lock(&guard);
            int error = find_or_make((struct made){NULL, combiner, precision, range}, kind->type, type);
            pthread_mutex_unlock(&guard);
            return error;
        }
    }
    return MPI_ERR_ARG;
}

int MPI_Type_create_f90_integer(int range, MPI_Datatype *newtype) {
    return RAISE(WORLD, select_kind(MPI_TYPECLASS_INTEGER, MPI_COMBINER_F90_INTEGER, MPI_UNDEFINED, range, newtype));
}

int MPI_Type_create_f90_real(int precision, int range, MPI_Datatype *newtype) {
    return RAISE(WORLD, select_kind(MPI_TYPECLASS_REAL, MPI_COMBINER_F90_REAL, precision, range, newtype));
}

int MPI_Type_create_f90_complex(int precision, int range, MPI_Datatype *newtype) {
    return RAISE(WORLD, select_kind(MPI_TYPECLASS_COMPLEX, MPI_COMBINER_F90_COMPLEX, precision, range, newtype));
}
