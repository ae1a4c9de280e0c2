/* What the compiled checks call when they fail. The wording is the usual one, which scripts look for. */
#include "report.h"

#define report __rove_ubsan_report
#define SPREAD(...) __VA_ARGS__

/* Defines a handler, and its form for -fno-sanitize-recover. Its `check` is a struct of `fields`. */
#define HANDLER(name, fields, parameters, arguments)                                     \
    struct name {                                                                        \
        struct place place;                                                              \
        SPREAD fields;                                                                   \
    };                                                                                   \
    void __ubsan_handle_##name(struct name *check SPREAD parameters);                    \
    _Noreturn void __ubsan_handle_##name##_abort(struct name *check SPREAD parameters) { \
        __ubsan_handle_##name(check SPREAD arguments);                                   \
        __rove_ubsan_halt();                                                             \
    }                                                                                    \
    void __ubsan_handle_##name(struct name *check SPREAD parameters)
#define OF_NOTHING(name, ...) HANDLER(name, (__VA_ARGS__), (), ())
#define OF_ONE(name, ...) HANDLER(name, (__VA_ARGS__), (, value operand), (, operand))
#define OF_TWO(name, ...) HANDLER(name, (__VA_ARGS__), (, value left, value right), (, left, right))

static const char *signedness(const struct type *type) { return is_signed(type) ? "signed" : "unsigned"; }

static bool is_negative(const struct type *type, value number) {
    return is_signed(type) && __rove_ubsan_integer(type, number) < 0;
}

#define OVERFLOW(check_name, operator)                                                                            \
    OF_TWO(check_name, const struct type *type) {                                                                 \
        const struct type *type = check->type;                                                                    \
        report(&check->place, "%s integer overflow: %s %s %s cannot be represented in type %s", signedness(type), \
               SHOW(type, left), operator, SHOW(type, right), type->name);                                        \
    }
OVERFLOW(add_overflow, "+")
OVERFLOW(sub_overflow, "-")
OVERFLOW(mul_overflow, "*")

OF_ONE(negate_overflow, const struct type *type) {
    const char *cure = is_signed(check->type) ? "; cast to an unsigned type to negate this value to itself" : "";
    report(&check->place, "negation of %s cannot be represented in type %s%s", SHOW(check->type, operand),
           check->type->name, cure);
}

OF_TWO(divrem_overflow, const struct type *type) {
    if (is_negative(check->type, right))
        report(&check->place, "division of %s by -1 cannot be represented in type %s", SHOW(check->type, left),
               check->type->name);
    else
        report(&check->place, "division by zero");
}

OF_TWO(shift_out_of_bounds, const struct type *base, *exponent) {
    const struct type *base = check->base, *exponent = check->exponent;
    if (is_negative(exponent, right))
        report(&check->place, "shift exponent %s is negative", SHOW(exponent, right));
    else if (__rove_ubsan_integer(exponent, right) >= bits_of(base))
        report(&check->place, "shift exponent %s is too large for %d-bit type %s", SHOW(exponent, right),
               bits_of(base), base->name);
    else if (is_negative(base, left))
        report(&check->place, "left shift of negative value %s", SHOW(base, left));
    else
        report(&check->place, "left shift of %s by %s places cannot be represented in type %s", SHOW(base, left),
               SHOW(exponent, right), base->name);
}

OF_ONE(out_of_bounds, const struct type *array, *index) {
    report(&check->place, "index %s out of bounds for type %s", SHOW(check->index, operand), check->array->name);
}

OF_ONE(type_mismatch_v1, const struct type *type; uint8_t alignment_logarithm, use) {
    static const char *const uses[] = {
        "load of", "store to", "reference binding to", "member access within", "member call on", "constructor call on",
        "downcast of", "downcast of", "upcast of", "cast to virtual base of", "_Nonnull binding to",
        "dynamic operation on",
    };
    const char *use = uses[check->use], *type = check->type->name;
    value alignment = (value)1 << check->alignment_logarithm;
    if (!operand)
        report(&check->place, "%s null pointer of type %s", use, type);
    else if (operand % alignment)
        report(&check->place, "%s misaligned address 0x%012lx for type %s, which requires %lu byte alignment", use,
               operand, type, alignment);
    else
        report(&check->place, "%s address 0x%012lx with insufficient space for an object of type %s", use, operand,
               type);
}

HANDLER(alignment_assumption, (struct place assumed; const struct type *type),
        (, value address, value alignment, value offset), (, address, alignment, offset)) {
    report(&check->place, "assumption of %lu byte alignment for pointer of type %s failed", alignment,
           check->type->name);
}

OF_TWO(pointer_overflow, ) {
    if (!left && !right)
        report(&check->place, "applying zero offset to null pointer");
    else if (!left)
        report(&check->place, "applying non-zero offset %lu to null pointer", right);
    else if (!right)
        report(&check->place, "applying non-zero offset to non-null pointer 0x%012lx produced null pointer", left);
    else
        report(&check->place, "pointer index expression with base 0x%012lx overflowed to 0x%012lx", left, right);
}

OF_ONE(vla_bound_not_positive, const struct type *type) {
    report(&check->place, "variable length array bound evaluates to non-positive value %s", SHOW(check->type, operand));
}

OF_ONE(float_cast_overflow, const struct type *from, *to) {
    report(&check->place, "%s is outside the range of representable values of type %s", SHOW(check->from, operand),
           check->to->name);
}

OF_ONE(load_invalid_value, const struct type *type) {
    report(&check->place, "load of value %s, which is not a valid value for type %s", SHOW(check->type, operand),
           check->type->name);
}

OF_TWO(implicit_conversion, const struct type *from, *to; uint8_t kind; uint32_t bit_field_bits) {
    const struct type *from = check->from, *to = check->to;
    report(&check->place,
           "implicit conversion from type %s of value %s (%d-bit, %s) to type %s changed the value to %s "
           "(%d-bit%s, %s)",
           from->name, SHOW(from, left), bits_of(from), signedness(from), to->name, SHOW(to, right),
           check->bit_field_bits ?: bits_of(to), check->bit_field_bits ? " bitfield" : "", signedness(to));
}

OF_NOTHING(invalid_builtin, uint8_t kind) {
    static const char *const faults[] = {
        "passing zero to __builtin_ctz(), which is not a valid argument",
        "passing zero to __builtin_clz(), which is not a valid argument",
        "assumption is violated during execution",
    };
    report(&check->place, "%s", faults[check->kind]);
}

/* The check's own place is that of the attribute, and the operand that of the `return`. */
#define NULL_POINTERS(kind)                                                                                   \
    OF_NOTHING(kind##_arg, struct place attribute; int number) {                                              \
        report(&check->place, "null pointer passed as argument %d, which is declared to never be null",       \
               check->number);                                                                                \
    }                                                                                                         \
    OF_ONE(kind##_return_v1, ) {                                                                              \
        report((struct place *)operand, "null pointer returned from function declared to never return null"); \
    }
NULL_POINTERS(nonnull)
NULL_POINTERS(nullability)

/* The program cannot go on after these two. */
_Noreturn void __ubsan_handle_builtin_unreachable(struct place *place) {
    report(place, "execution reached an unreachable program point");
    __rove_ubsan_halt();
}

_Noreturn void __ubsan_handle_missing_return(struct place *place) {
    report(place, "execution reached the end of a value-returning function without returning a value");
    __rove_ubsan_halt();
}
