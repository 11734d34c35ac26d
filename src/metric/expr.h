/* Formulas. Unknown is NaN throughout: it spreads to whatever is computed from it, and a division
 * by zero gives it. doc/metrics.md has the syntax. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

enum { EXPR_MAX_NODES = 2048, EXPR_MAX_NESTING = 100 };

enum expr_op {
    EXPR_NUMBER,
    EXPR_NAME,
    EXPR_NEGATE,
    EXPR_ADD,
    EXPR_SUBTRACT,
    EXPR_MULTIPLY,
    EXPR_DIVIDE,
    EXPR_POWER,
    EXPR_LESS,
    EXPR_LESS_EQUAL,
    EXPR_GREATER,
    EXPR_GREATER_EQUAL,
    EXPR_EQUAL,
    EXPR_NOT_EQUAL,
    EXPR_MIN,
    EXPR_MAX,
    EXPR_SQRT,
    EXPR_ABS,
    EXPR_CHOOSE, /* operands: value if true, condition, value if false */
};

enum expr_name_kind {
    EXPR_NAME_ANY,   /* name */
    EXPR_NAME_EVENT, /* [name] */
    EXPR_NAME_VALUE, /* {name}: a metric or a constant */
};

struct expr_name {
    char *text;
    enum expr_name_kind kind;
};

struct expr_node {
    enum expr_op op;
    uint16_t operands[3]; /* earlier nodes; for EXPR_NAME, the first is the name's number */
    double number;
};

/* The last node is the result. A zeroed expression is empty. */
struct expr {
    VECTOR(struct expr_node) nodes;
    VECTOR(struct expr_name) names; /* each once */
};

/* On failure the expression is left empty. */
int expr_parse(struct expr *expr, const char *text, struct error *error);

/* Name number i has the value values[places[i]]. */
double expr_evaluate(const struct expr *expr, const double *values, const uint32_t *places);
void expr_free(struct expr *expr);
