"""Expressions over columns, such as `abs(deta) < 1.3`, evaluated on arrays by simpleeval.

An expression has no attribute access, subscripts, loops or unbounded integers, and calls only the
functions listed here. Its cost is at most `MAX_NODE_COUNT` array operations.
"""

import ast
import functools
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from simpleeval import SimpleEval

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.objects import OBJECT_FUNCTIONS, Momenta

MAX_LENGTH = 2000
MAX_NODE_COUNT = 400
MAX_DEPTH = 60
_MAX_EXACT_FLOAT = 2**53
_TOKEN = re.compile(
    r"""(?P<literal>"[^"]*"|'[^']*'|\.?\d[\w.]*|(?:and|or|not|in|if|else)\b|!=)"""
    r"|`(?P<quoted>[^`]+)`|(?P<function>\w+(?=\s*\())|(?P<name>\w+(?:\.\w+|\[\d+\])*)"
    r"|(?P<logical>&&?|\|\|?|[!~])|(?P<space>\s)"
)
# Python's ~ binds as tightly as the ! of C++ and ROOT.
_LOGICAL_OPERATORS = {"&": " and ", "|": " or ", "!": "~", "~": "~"}
_CONSTANTS = {"True": 1.0, "true": 1.0, "False": 0.0, "false": 0.0}
_SYNTAX_HINT = (
    "Use numbers, column names, + - * / % **, comparisons such as ==, `and`, `or`, `not`, and "
    "functions such as abs(x). Put a column name with spaces or symbols in backticks."
)
_UNBALANCED_HINT = (
    "Its brackets do not match. Inside YAML's [] or {}, put an expression with commas in quotes."
)


class OperandError(InputError):
    """A value has the wrong type. The message is a predicate, whose subject is the expression."""


def _is_text(values: np.ndarray) -> bool:
    return values.dtype.kind in "OUST"


def convert_to_float(values: np.ndarray) -> NDArray[np.float64]:
    """Convert to float64. Raise OperandError for text that is not a number."""
    try:
        return np.asarray(values, dtype=np.float64)
    except (ValueError, TypeError) as error:
        raise OperandError(f"needs numbers, and {error}. Compare text only with == or !=") from None


def convert_to_mask(values: np.ndarray) -> NDArray[np.bool]:
    """Convert a condition or a column of 0 and 1. Raise OperandError for any other number."""
    if values.dtype == bool:
        return values
    numbers = convert_to_float(values)
    if (is_invalid := (numbers != 0) & (numbers != 1) & ~np.isnan(numbers)).any():
        raise OperandError(
            f"uses the number {numbers[is_invalid].flat[0]:g} as a condition. Write a comparison "
            "such as x > 0, in brackets after a !, or bit(x, n) to test bit n"
        )
    return numbers == 1


def _convert_arguments(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    return lambda *arguments: function(*map(convert_to_float, arguments))


def _convert_to_numbers(*operands: np.ndarray) -> Sequence[np.ndarray]:
    """Convert to float64, unless all are integers, which float64 would round above 2**53."""
    is_exact = all(operand.dtype.kind in "iu" for operand in operands)
    return operands if is_exact else [convert_to_float(operand) for operand in operands]


def _compare_numbers(comparison: np.ufunc) -> Callable[..., np.ndarray]:
    return lambda left, right: comparison(*_convert_to_numbers(left, right))


def _divide_numbers(division: np.ufunc) -> Callable[..., np.ndarray]:
    """Make % or // exact for an integer column and a positive integer, as in `event % 2`."""

    def divide(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        left, right = _convert_to_numbers(left, right)
        if left.dtype.kind in "iu" and ((right > 0) & (right < 2**63)).all():
            dtype = np.uint64 if left.dtype.kind == "u" else np.int64
            return division(left.astype(dtype), right.astype(dtype))
        return division(convert_to_float(left), convert_to_float(right))

    return divide


def _test_bit(flags: np.ndarray, index: np.ndarray) -> np.ndarray:
    index = convert_to_float(index)
    if (is_invalid := ~np.isin(index, range(64))).any():
        raise OperandError(f"tests bit {index[is_invalid].flat[0]:g}. Give an index from 0 to 63")
    if flags.dtype.kind in "iu":
        return (flags.astype(np.uint64) >> index.astype(np.uint64)) & 1 == 1
    if (np.abs(flags := convert_to_float(flags)) >= _MAX_EXACT_FLOAT).any():
        raise OperandError(
            "tests a bit of a floating-point number of 2**53 or more, whose low bits are lost. "
            "Apply bit() to a stored column of integers"
        )
    return flags // 2**index % 2 == 1


def _compare_equal(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if _is_text(left) and _is_text(right):
        return left.astype(str) == right.astype(str)
    return np.equal(*_convert_to_numbers(left, right))


def _compare_unequal(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Like every other comparison, this is false for a missing number."""
    if _is_text(left) and _is_text(right):
        return ~_compare_equal(left, right)
    left, right = _convert_to_numbers(left, right)
    return (left < right) | (left > right)


def _compare_member(values: np.ndarray, members: Sequence[np.ndarray]) -> np.ndarray:
    return functools.reduce(np.logical_or, (_compare_equal(values, item) for item in members))


def _compare_nonmember(values: np.ndarray, members: Sequence[np.ndarray]) -> np.ndarray:
    return functools.reduce(np.logical_and, (_compare_unequal(values, item) for item in members))


def _select_where(condition: np.ndarray, if_true: np.ndarray, if_false: np.ndarray) -> np.ndarray:
    return np.where(convert_to_mask(condition), *map(convert_to_float, (if_true, if_false)))


_NUMERIC_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive},
}
_ORDERINGS: dict[type[ast.AST], np.ufunc] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_OPERATORS: dict[type[ast.AST], Callable[..., np.ndarray]] = {
    **{node: _convert_arguments(ufunc) for node, ufunc in _NUMERIC_OPERATORS.items()},
    **{node: _compare_numbers(ufunc) for node, ufunc in _ORDERINGS.items()},
    ast.FloorDiv: _divide_numbers(np.floor_divide),
    ast.Mod: _divide_numbers(np.mod),
    ast.Eq: _compare_equal,
    ast.NotEq: _compare_unequal,
    ast.In: _compare_member,
    ast.NotIn: _compare_nonmember,
    **dict.fromkeys((ast.Not, ast.Invert), lambda values: ~convert_to_mask(values)),
}
_UFUNC_NAMES = (
    *("abs", "sqrt", "exp", "log", "log10", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
    *("arcsin", "arccos", "arctan", "arcsinh", "arctan2", "hypot", "floor", "ceil", "sign"),
    "isfinite",
)
# Each function of columns, with its valid argument counts.
_FUNCTIONS: dict[str, tuple[Callable[..., np.ndarray], Sequence[int]]] = {
    **{
        name: (_convert_arguments(getattr(np, name)), [getattr(np, name).nin])
        for name in _UFUNC_NAMES
    },
    "min": (_convert_arguments(lambda *x: functools.reduce(np.minimum, x)), range(2, 21)),
    "max": (_convert_arguments(lambda *x: functools.reduce(np.maximum, x)), range(2, 21)),
    "bit": (_test_bit, [2]),
    "where": (_select_where, [3]),
}
_ALL_FUNCTIONS = _FUNCTIONS | OBJECT_FUNCTIONS
_OTHER_NODES = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.And, ast.Or, ast.IfExp, ast.Load)


class _ArrayEvaluator(SimpleEval):
    """Evaluates conditions element by element, where Python would need one truth value."""

    nodes: dict[type[ast.AST], Callable[..., object]]

    def __init__(self, values: Mapping[str, np.ndarray]) -> None:
        functions = {name: function for name, (function, _) in _ALL_FUNCTIONS.items()}
        super().__init__(_OPERATORS, functions, values)
        self.nodes = {
            **{node: self.nodes[node] for node in (ast.Name, ast.BinOp, ast.UnaryOp, ast.Call)},
            ast.Constant: lambda node: np.asarray(node.value),
            ast.BoolOp: self._evaluate_logical,
            ast.Compare: self._evaluate_comparison,
            ast.IfExp: lambda node: _select_where(
                *map(self._eval, (node.test, node.body, node.orelse))
            ),
            **dict.fromkeys((ast.List, ast.Tuple), lambda node: [*map(self._eval, node.elts)]),
        }

    def _evaluate_logical(self, node: ast.BoolOp) -> np.ndarray:
        combine = np.logical_and if isinstance(node.op, ast.And) else np.logical_or
        return functools.reduce(combine, (convert_to_mask(self._eval(x)) for x in node.values))

    def _evaluate_comparison(self, node: ast.Compare) -> np.ndarray:
        operands = [self._eval(operand) for operand in (node.left, *node.comparators)]
        results = (_OPERATORS[type(op)](*operands[i : i + 2]) for i, op in enumerate(node.ops))
        return functools.reduce(np.logical_and, results)


@dataclass(frozen=True)
class Expression:
    """A parsed expression. `columns` and `objects` map the identifiers of `tree` to names."""

    text: str
    tree: ast.expr
    columns: Mapping[str, str]
    objects: Mapping[str, str]

    def evaluate(
        self, read_column: Callable[[str], np.ndarray], read_object: Callable[[str], Momenta]
    ) -> np.ndarray:
        """Return one value per row, or a scalar if the expression is constant."""
        values = {key: read_column(name) for key, name in self.columns.items()}
        with np.errstate(all="ignore"):
            values |= {key: read_object(name) for key, name in self.objects.items()}
            evaluator = _ArrayEvaluator(values)
            try:
                return np.asarray(evaluator.eval(self.text, self.tree))
            finally:
                evaluator.nodes = {}  # a reference cycle, which would keep the arrays in memory


def _translate_text(text: str) -> tuple[str, list[str]]:
    """Return Python syntax in which `_<i>` stands for the i-th of the returned names."""
    names: list[str] = []

    def translate_token(match: re.Match[str]) -> str:
        if match["logical"]:
            return _LOGICAL_OPERATORS[match[0][0]]
        if match["name"] in _CONSTANTS:
            return str(_CONSTANTS[match[0]])
        if name := match["quoted"] or match["name"]:
            names.append(name)
            return f"_{len(names) - 1}"
        return " " if match["space"] else match[0]

    return _TOKEN.sub(translate_token, text).strip(), names


class _Validator:
    """Checks a syntax tree, converts integers beyond 64 bits to floats, and collects its names."""

    def __init__(self, names: list[str]) -> None:
        self.names = {f"_{index}": name for index, name in enumerate(names)}
        self.columns: dict[str, str] = {}
        self.objects: dict[str, str] = {}
        self.node_count = 0

    def _add_object(self, node: ast.expr, function: str) -> ast.Name:
        match node:
            case ast.Name(id=key) if key in self.names:
                name = self.names[key]
            case ast.Constant(value=int() | str() as value):
                name = str(value)
            case _:
                raise ConfigError(
                    f"{function} takes the names of objects, as in {function}(mu1, mu2) for the "
                    f"columns mu1_pt and so on, or {function}(1, 2) for pt1 and so on."
                )
        self.objects[key := f"_object_{len(self.objects)}"] = name
        return ast.Name(key)

    def _iter_call_operands(self, node: ast.Call) -> Iterator[ast.AST]:
        name = getattr(node.func, "id", "")
        if name not in _ALL_FUNCTIONS:
            raise ConfigError(
                f"{self.names.get(name, name) or 'This'} is not a function. The functions are "
                f"{', '.join(_ALL_FUNCTIONS)}."
            )
        counts = _ALL_FUNCTIONS[name][1]
        if node.keywords or len(node.args) not in counts:
            expected = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
            raise ConfigError(f"{name} takes {expected} positional arguments.")
        if name in OBJECT_FUNCTIONS:
            node.args = [self._add_object(argument, name) for argument in node.args]
            self.node_count += len(node.args)
        else:
            yield from node.args

    def _iter_operands(self, node: ast.AST) -> Iterator[ast.AST]:
        match node:
            case ast.Name(id=key) if key in self.names:
                self.columns[key] = self.names[key]
            case ast.Constant(value=int() as number) if number < 2**64:
                pass
            case ast.Constant(value=int() | float() as number):
                node.value = float(str(number))  # infinite if too large, and never a big integer
            case ast.Constant(value=str()):
                pass
            case ast.Call():
                yield from self._iter_call_operands(node)
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[members]):
                if not (isinstance(members, ast.List | ast.Tuple) and members.elts):
                    raise ConfigError("`in` needs a list, as in x in [1, 2].")
                yield from (node.left, *members.elts)
            case ast.Compare() if not any(isinstance(op, ast.In | ast.NotIn) for op in node.ops):
                yield from ast.iter_child_nodes(node)
            case ast.BitXor():
                raise ConfigError("^ is not an operator. Write a power as x ** 2.")
            case _ if isinstance(node, (*_OTHER_NODES, *_OPERATORS)):
                yield from ast.iter_child_nodes(node)
            case _:
                raise ConfigError(f"{type(node).__name__} is not allowed. {_SYNTAX_HINT}")

    def check_node(self, node: ast.AST, depth: int = 0) -> None:
        self.node_count += isinstance(node, ast.expr)
        if self.node_count > MAX_NODE_COUNT or depth > MAX_DEPTH:
            raise ConfigError(
                f"it exceeds the limit of {MAX_NODE_COUNT} terms or {MAX_DEPTH} levels of nesting. "
                "Define parts of it under `columns`."
            )
        for operand in self._iter_operands(node):
            self.check_node(operand, depth + 1)


@functools.cache
def parse_expression(text: str) -> Expression:
    """Parse and validate an expression. Raise ConfigError if it is invalid.

    >>> expression = parse_expression("mass(mu1, mu2) > 2 && Q1 != Q2")
    >>> list(expression.columns.values()), list(expression.objects.values())
    (['Q1', 'Q2'], ['mu1', 'mu2'])
    """
    if len(text) > MAX_LENGTH:
        raise ConfigError(
            f"An expression has {len(text)} characters, and the limit is {MAX_LENGTH}. Define "
            "parts of it under `columns`."
        )
    source, names = _translate_text(text)
    validator = _Validator(names)
    try:
        if "#" in re.sub(r""""[^"]*"|'[^']*'""", "", source):  # Python would ignore what follows
            raise SyntaxError
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
        validator.check_node(tree)
    except ConfigError as error:
        raise ConfigError(f"The expression {text!r} is invalid: {error}") from None
    except SyntaxError, ValueError, RecursionError, MemoryError:
        is_unbalanced = text.count("(") != text.count(")") or text.count("[") != text.count("]")
        hint = _UNBALANCED_HINT if is_unbalanced else _SYNTAX_HINT
        raise ConfigError(f"The expression {text!r} has invalid syntax. {hint}") from None
    return Expression(text, tree, validator.columns, validator.objects)
