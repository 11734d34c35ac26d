/* Writes formulas in our own syntax, with no more parentheses than they need. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "metric/grammar.h"

enum { CHOICE = 0, ATOM = 100 }; /* bindings below and above those of the infixes */

struct piece {
    char *text;
    int binding;
};

char *expr_quote(const char *name, enum expr_name_kind kind)
{
    const char *marks = kind == EXPR_NAME_EVENT ? "[]" : kind == EXPR_NAME_VALUE ? "{}" : "\"\"";
    char *quoted = mem_array(strlen(name) + 2, 2), *end = quoted;

    *end++ = marks[0];
    for (; *name; name++) {
        if (*name == marks[1] || *name == '\\')
            *end++ = '\\';
        *end++ = *name;
    }
    *end = marks[1];
    return quoted;
}

/* The piece's text, in parentheses if it binds less tightly than `binding`. */
static const char *operand(struct piece *piece, int binding)
{
    if (piece->binding < binding) {
        char *enclosed = mem_concat("(", piece->text, ")");

        free(piece->text);
        piece->text = enclosed;
    }
    return piece->text;
}

/* Most start with an enclosed name, and need not be parsed: a large file has many thousands. */
static bool is_atom(const char *formula)
{
    const char *closing = formula[0] == '[' ? "]" : formula[0] == '{' ? "}" : NULL;
    struct error ignored;
    struct expr inner;

    if (closing && !strchr(formula, '\\'))
        return strcmp(formula + strcspn(formula, closing), closing) == 0;

    bool atom = expr_parse(&inner, formula, &ignored) == 0 && inner.nodes.count == 1;

    expr_free(&inner);
    return atom;
}

static struct piece print_name(const struct expr_name *name)
{
    if (name->kind != EXPR_NAME_TEXT)
        return (struct piece){expr_quote(name->text, name->kind), ATOM};
    return (struct piece){mem_string(name->text), is_atom(name->text) ? ATOM : CHOICE};
}

static struct piece print_operation(enum expr_op op, struct piece *a, struct piece *b,
                                    struct piece *c)
{
    const struct function_name *function = native_grammar.functions;

    if (op == EXPR_NEGATE)
        return (struct piece){mem_concat("-", operand(a, native_grammar.sign_binding)),
                              native_grammar.sign_binding};
    if (op == EXPR_CHOOSE)
        return (struct piece){
            mem_printf("%s if %s else %s", operand(a, CHOICE + 1), operand(b, CHOICE + 1), c->text),
            CHOICE};
    for (const struct infix *infix = native_grammar.infixes; infix->spelling; infix++)
        if (infix->op == op)
            return (struct piece){mem_concat(operand(a, infix->binding + (op == EXPR_POWER)), " ",
                                             infix->spelling, " ", operand(b, infix->binding + 1)),
                                  infix->binding};
    while (function->op != op)
        function++;
    if (expr_operand_count(op) == 1)
        return (struct piece){mem_concat(function->spelling, "(", a->text, ")"), ATOM};
    return (struct piece){mem_concat(function->spelling, "(", a->text, ", ", b->text, ")"), ATOM};
}

char *expr_print(const struct expr *expr)
{
    struct piece *pieces = mem_array(expr->nodes.count, sizeof *pieces);
    char number[NUMBER_TEXT_SIZE], *text = NULL;

    for (size_t i = 0; i < expr->nodes.count; i++) {
        const struct expr_node *node = &expr->nodes.items[i];
        const uint16_t *operands = node->operands;

        if (node->op == EXPR_NUMBER)
            pieces[i] = (struct piece){
                mem_string(isnan(node->number) ? "unknown" : number_format(node->number, number)),
                ATOM};
        else if (node->op == EXPR_NAME)
            pieces[i] = print_name(&expr->names.items[operands[0]]);
        else
            pieces[i] = print_operation(node->op, &pieces[operands[0]], &pieces[operands[1]],
                                        &pieces[operands[2]]);
        for (int k = 0; k < expr_operand_count(node->op); k++)
            free(pieces[operands[k]].text);
        text = pieces[i].text;
    }
    free(pieces);
    return text;
}

char *expr_translate(const struct grammar *grammar, void *context, const char *text,
                     struct error *error)
{
    struct expr expr;

    if (expr_parse_as(&expr, grammar, context, text, error) != 0)
        return NULL;

    char *formula = expr_print(&expr);

    expr_free(&expr);
    return formula;
}

char *expr_within_limits(char *formula, struct error *error)
{
    struct expr expr;

    if (!formula || expr_parse(&expr, formula, error) != 0) {
        free(formula);
        return NULL;
    }
    expr_free(&expr);
    return formula;
}
