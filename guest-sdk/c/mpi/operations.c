/* Users' operations. The host combines in rank order, so it need not know which commute. */
#include "library.h"

struct operation {
    MPI_User_function *function;
    bool is_commutative;
};

static struct table operations = {OP, .first = 256};

MPI_User_function *function_of(MPI_Op op) {
    const struct operation *operation = look_up(&operations, op);
    return operation ? operation->function : NULL;
}

void run_callback(void) {
    struct callback callback;
    if (host(describe_callback)(&callback) == MPI_SUCCESS)
        callback.function(callback.in, callback.inout, &callback.count, &callback.type);
    host(end_callback)();
}

int MPI_Op_create(MPI_User_function *function, int commutative, MPI_Op *op) {
    REQUIRE(WORLD, function && op, ARG);
    struct operation *operation = malloc(sizeof *operation);
    REQUIRE(WORLD, operation, NO_MEM);
    *operation = (struct operation){function, commutative};
    return RAISE(WORLD, add_entry(&operations, operation, op));
}

int MPI_Op_free(MPI_Op *op) {
    struct operation *operation = op ? look_up(&operations, *op) : NULL;
    REQUIRE(WORLD, operation, OP);
    set_entry(&operations, *op, NULL);
    free(operation);
    *op = MPI_OP_NULL;
    return MPI_SUCCESS;
}

int MPI_Op_commutative(MPI_Op op, int *commutative) {
    const struct operation *operation = look_up(&operations, op);
    REQUIRE(WORLD, operation || (op >= MPI_MAX && op <= MPI_NO_OP), OP);
    ANSWER(WORLD, commutative, operation ? operation->is_commutative : op < MPI_REPLACE);
}
