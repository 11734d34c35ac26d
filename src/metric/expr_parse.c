/* A precedence-climbing parser. Each function returns the number of the node that it made, or -1
 * once the error is set. */
#include <string.h>

#include "base/macros.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "metric/expr.h"

struct parser {
    const char *at;
    int nesting;
    struct expr *expr;
    struct error *error;
};

enum { COMPARISON = 1, SUM, PRODUCT, SIGN, POWER };

/* Longer spellings come before their prefixes. */
static const struct infix {
    const char *spelling;
    enum expr_op op;
    int binding;
} infixes[] = {
    {"<=", EXPR_LESS_EQUAL, COMPARISON},
    {">=", EXPR_GREATER_EQUAL, COMPARISON},
    {"==", EXPR_EQUAL, COMPARISON},
    {"!=", EXPR_NOT_EQUAL, COMPARISON},
    {"<", EXPR_LESS, COMPARISON},
    {">", EXPR_GREATER, COMPARISON},
    {"+", EXPR_ADD, SUM},
    {"-", EXPR_SUBTRACT, SUM},
    {"*", EXPR_MULTIPLY, PRODUCT},
    {"/", EXPR_DIVIDE, PRODUCT},
    {"^", EXPR_POWER, POWER},
};

static const struct function {
    const char *name;
    enum expr_op op;
    int arguments;
} functions[] = {
    {"min", EXPR_MIN, 2},
    {"max", EXPR_MAX, 2},
    {"sqrt", EXPR_SQRT, 1},
    {"abs", EXPR_ABS, 1},
};

static int parse_choice(struct parser *parser);
static int parse_operation(struct parser *parser, int binding);

static char peek(struct parser *parser)
{
    while (text_is_space(*parser->at))
        parser->at++;
    return *parser->at;
}

static bool accept(struct parser *parser, char wanted)
{
    if (peek(parser) != wanted)
        return false;
    parser->at++;
    return true;
}

static int expected(struct parser *parser, const char *what)
{
    if (!peek(parser))
        return error_set(parser->error, "the formula ends where %s should follow", what);
    return error_set(parser->error, "expected %s before '%.24s'%s", what, parser->at,
                     parser->at[0] == ',' && text_is_digit(parser->at[1])
                         ? "; write decimals with a point"
                         : "");
}

/* A hyphen before a letter belongs to the name, as in page-faults. */
static size_t name_length(const char *text)
{
    size_t length = 0;

    if (!text_is_letter(text[0]))
        return 0;
    while (text_is_letter(text[length]) || text_is_digit(text[length]) || text[length] == '.' ||
           text[length] == ':' || (text[length] == '-' && text_is_letter(text[length + 1])))
        length++;
    return length;
}

static bool accept_word(struct parser *parser, const char *word)
{
    peek(parser);
    if (name_length(parser->at) != strlen(word) || !text_starts_with(parser->at, word))
        return false;
    parser->at += strlen(word);
    return true;
}

static int add_node(struct parser *parser, enum expr_op op, int first, int second, int third)
{
    if (first < 0 || second < 0 || third < 0)
        return -1;
    if (parser->expr->nodes.count == EXPR_MAX_NODES)
        return error_set(parser->error,
                         "the formula has more than %d terms; split it into several metrics",
                         EXPR_MAX_NODES);
    *vector_add(&parser->expr->nodes) =
        (struct expr_node){.op = op, .operands = {first, second, third}};
    return (int)parser->expr->nodes.count - 1;
}

/* Takes over `text`. */
static int add_name(struct parser *parser, char *text, enum expr_name_kind kind)
{
    struct expr *expr = parser->expr;
    size_t number = 0;

    while (number < expr->names.count && (expr->names.items[number].kind != kind ||
                                          strcmp(expr->names.items[number].text, text) != 0))
        number++;
    if (number == expr->names.count)
        *vector_add(&expr->names) = (struct expr_name){text, kind};
    else
        free(text);
    return add_node(parser, EXPR_NAME, (int)number, 0, 0);
}

/* A backslash takes the next character as it is. */
static int parse_enclosed_name(struct parser *parser, char closing, enum expr_name_kind kind)
{
    const char *end = parser->at;

    while (*end && *end != closing)
        end += end[0] == '\\' && end[1] ? 2 : 1;
    if (!*end || end == parser->at)
        return error_set(parser->error, "expected a name and then '%c' in '%.24s'", closing,
                         parser->at - 1);

    char *text = mem_array(end - parser->at + 1, 1);

    for (char *out = text; parser->at < end; parser->at++) {
        parser->at += *parser->at == '\\';
        *out++ = *parser->at;
    }
    parser->at++;
    return add_name(parser, text, kind);
}

static int parse_call(struct parser *parser, const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        const struct function *function = &functions[i];

        if (strlen(function->name) != length || !text_starts_with(name, function->name))
            continue;

        int first = parse_choice(parser), second = 0;

        if (first >= 0 && function->arguments == 2)
            second = accept(parser, ',') ? parse_choice(parser)
                                         : expected(parser, "',' and a second argument");
        if (first >= 0 && second >= 0 && !accept(parser, ')'))
            return expected(parser, "')'");
        return add_node(parser, function->op, first, second, 0);
    }
    return error_set(parser->error, "there is no function '%.*s'; use min, max, sqrt or abs",
                     (int)min_of(length, 64), name);
}

static int parse_operand(struct parser *parser)
{
    if (accept(parser, '-'))
        return add_node(parser, EXPR_NEGATE, parse_operation(parser, SIGN), 0, 0);
    if (accept(parser, '['))
        return parse_enclosed_name(parser, ']', EXPR_NAME_EVENT);
    if (accept(parser, '{'))
        return parse_enclosed_name(parser, '}', EXPR_NAME_VALUE);
    if (accept(parser, '(')) {
        int inner = parse_choice(parser);

        return inner < 0 || accept(parser, ')') ? inner : expected(parser, "')'");
    }

    double number;
    const char *start = parser->at, *end = number_scan(start, &number);
    size_t length = name_length(start);

    if (end) {
        int node = add_node(parser, EXPR_NUMBER, 0, 0, 0);

        if (node >= 0)
            parser->expr->nodes.items[node].number = number;
        parser->at = end;
        return node;
    }
    if (!length)
        return expected(parser, "a number, a name or '('");
    parser->at += length;
    if (accept(parser, '('))
        return parse_call(parser, start, length);
    return add_name(parser, mem_copy(start, length), EXPR_NAME_ANY);
}

static const struct infix *peek_infix(struct parser *parser)
{
    peek(parser);
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (text_starts_with(parser->at, infixes[i].spelling))
            return &infixes[i];
    return NULL;
}

static int refuse_nesting(struct parser *parser)
{
    return error_set(parser->error,
                     "the formula is nested more than %d deep; split it into several metrics",
                     EXPR_MAX_NESTING);
}

/* Reads operands joined by operators that bind at least as tightly as `binding`. */
static int parse_operation(struct parser *parser, int binding)
{
    if (++parser->nesting > EXPR_MAX_NESTING)
        return refuse_nesting(parser);

    int left = parse_operand(parser);

    for (const struct infix *infix;
         left >= 0 && (infix = peek_infix(parser)) && infix->binding >= binding;) {
        parser->at += strlen(infix->spelling);

        int right = parse_operation(parser, infix->binding + (infix->binding != POWER));

        left = add_node(parser, infix->op, left, right, 0);
    }
    parser->nesting--;
    return left;
}

static int parse_choice(struct parser *parser)
{
    int value = parse_operation(parser, COMPARISON);

    if (value < 0 || !accept_word(parser, "if"))
        return value;

    int condition = parse_operation(parser, COMPARISON);

    if (condition < 0)
        return -1;
    if (!accept_word(parser, "else"))
        return expected(parser, "'else'");
    parser->nesting++;

    int otherwise = parse_choice(parser);

    parser->nesting--;
    return add_node(parser, EXPR_CHOOSE, value, condition, otherwise);
}

int expr_parse(struct expr *expr, const char *text, struct error *error)
{
    struct parser parser = {.at = text, .expr = expr, .error = error};

    *expr = (struct expr){0};

    int root = parse_choice(&parser);

    if (root >= 0 && peek(&parser))
        root = expected(&parser, "an operator");
    if (root < 0)
        expr_free(expr);
    return root < 0 ? -1 : 0;
}
