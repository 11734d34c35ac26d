#include "metric/expr.h"

#include <math.h>

static double apply_binary(enum expr_op op, double a, double b)
{
    if (isnan(a) || isnan(b))
        return NAN;
    switch (op) {
    case EXPR_ADD:
        return a + b;
    case EXPR_SUBTRACT:
        return a - b;
    case EXPR_MULTIPLY:
        return a * b;
    case EXPR_DIVIDE:
        return b == 0 ? NAN : a / b;
    case EXPR_POWER:
        return pow(a, b);
    case EXPR_LESS:
        return a < b;
    case EXPR_LESS_EQUAL:
        return a <= b;
    case EXPR_GREATER:
        return a > b;
    case EXPR_GREATER_EQUAL:
        return a >= b;
    case EXPR_EQUAL:
        return a == b;
    case EXPR_NOT_EQUAL:
        return a != b;
    case EXPR_MIN:
        return fmin(a, b);
    case EXPR_MAX:
        return fmax(a, b);
    default:
        return NAN;
    }
}

static double apply(const struct expr_node *node, const double *results)
{
    const uint16_t *operand = node->operands;

    switch (node->op) {
    case EXPR_NEGATE:
        return -results[operand[0]];
    case EXPR_SQRT:
        return results[operand[0]] >= 0 ? sqrt(results[operand[0]]) : NAN;
    case EXPR_ABS:
        return fabs(results[operand[0]]);
    case EXPR_CHOOSE:
        return isnan(results[operand[1]]) ? NAN
                                          : results[operand[results[operand[1]] != 0 ? 0 : 2]];
    default:
        return apply_binary(node->op, results[operand[0]], results[operand[1]]);
    }
}

double expr_evaluate(const struct expr *expr, const double *values, const uint32_t *places)
{
    double results[EXPR_MAX_NODES], result = NAN;

    for (size_t i = 0; i < expr->nodes.count; i++) {
        const struct expr_node *node = &expr->nodes.items[i];

        if (node->op == EXPR_NUMBER)
            result = node->number;
        else if (node->op == EXPR_NAME)
            result = values[places[node->operands[0]]];
        else
            result = apply(node, results);
        results[i] = result = isfinite(result) ? result : NAN;
    }
    return result;
}

void expr_free(struct expr *expr)
{
    vector_each (name, &expr->names)
        free(name->text);
    vector_free(&expr->names);
    vector_free(&expr->nodes);
}
