"""Expressions against NumPy, and the momenta of objects against the vector library."""

import time

import numpy as np
import pandas as pd
import pytest
import vector

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.column_scope import ColumnScope
from kitchensink.events.expressions import parse_expression

FRAME = pd.DataFrame(
    {
        "x": [-2.0, 0.5, 3.0, np.nan],
        "Q1": [1, -1, 1, 1],
        "Q2": [1, 1, -1, -1],
        "flag": [True, False, True, False],
        "type": ["G", "T", "G", "a & b"],
        "class": [0, 1, 2, 6],
        "Jet.PT[0]": [10, 20, 30, 40],
        "mass (GeV)": [1, 2, 3, 4],
    }
)


def evaluate(text, frame=FRAME, **definitions):
    scope = ColumnScope.from_frame(frame, {"result": text, **definitions}, "a.csv")
    return scope.read_column("result")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("abs(x) < 1.3", [0, 1, 0, 0]),
        ("Q1 != Q2", [0, 1, 1, 1]),
        ("x != 3", [1, 1, 0, 0]),
        ("-3 < x <= .5e0", [1, 1, 0, 0]),
        ("Q1 == 1 & Q2 == -1", [0, 0, 1, 1]),
        ("q1 < 0 || !flag && x > 1", [0, 1, 0, 0]),
        ("~flag or(x > 1)", [0, 1, 1, 1]),
        ("flag == true", [1, 0, 1, 0]),
        ("flag + flag", [2, 0, 2, 0]),
        ("type == 'G'", [1, 0, 1, 0]),
        ('type not in ["T", "a & b"]', [1, 0, 1, 0]),
        ("class in (1, 6)", [0, 1, 0, 1]),
        ("bit(class, 1)", [0, 0, 1, 1]),
        ("Jet.PT[0] / `mass (GeV)` ** 2", [10, 5, 30 / 9, 2.5]),
        ("max(Q1, Q2, 0) - min(Q1, Q2)", [0, 2, 2, 2]),
        ("where(isfinite(x), x, -1)", [-2, 0.5, 3, -1]),
        ("1 if Q1 > 0 else class % 1", [1, 0, 1, 1]),
        ("x not in [3]", [1, 1, 0, 0]),
        ("!flag * 5", [0, 5, 0, 5]),
        ("class * !flag + 1", [1, 2, 1, 7]),
        ("!(x > 1) && !!flag", [1, 0, 0, 0]),
        ("not x > 1", [1, 1, 0, 1]),
        ("Q1 % 3 + Q1 // 2", [1, 1, 1, 1]),
        ("class // 0", [np.nan, np.inf, np.inf, np.inf]),
        ("2 ** -1", [0.5] * 4),
    ],
)
def test_values(text, expected):
    np.testing.assert_allclose(evaluate(text), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('x')", "open is not a function"),
        ("(x).real", "invalid"),
        ("x.sum()", "invalid"),
        ("[y for y in x]", "invalid"),
        ("lambda: 1", "invalid"),
        ("[1] * 1e9", "List is not allowed"),
        ("x = 1", "invalid syntax"),
        ("x > 1; x < 2", "invalid syntax"),
        ("x > 1 # and x < 2", "invalid syntax"),
        ("|x| < 1.3", r"abs\(x\)"),
        ("", "invalid syntax"),
        ("x ^ 2", r"x \*\* 2"),
        ("abs(x, x)", "abs takes 1 positional"),
        ("mass(x + 1)", "names of objects"),
        ("+".join("x" * 500), "exceeds the limit"),
        ("(" * 900 + "x" + ")" * 900, "invalid syntax"),
        ("x" * 3000, "limit is 2000"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_syntax_is_refused(text, message):
    with pytest.raises(ConfigError, match=message):
        parse_expression(text)


def test_large_power_overflows_to_infinity():
    start = time.process_time()
    assert np.isinf(evaluate("9 ** 9 ** 9 ** 9 + " + "9" * 500)).all()
    assert time.process_time() - start < 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("deta > 1", r"a\.csv: has no column deta, .* Its columns are x, Q1"),
        ("type * 1e9", r"a\.csv: the expression .* needs numbers, .*'G'"),
        ("'a' * 1e9", "needs numbers"),
        ("class & flag", "uses the number 2 as a condition"),
        ("!x > 1", "uses the number -2 as a condition.* in brackets after a !"),
        ("bit(class * 2 ** 60, 0)", "low bits are lost"),
        ("bit(class, 64)", "from 0 to 63"),
        ("mass(mu1, mu2)", "has no object mu1"),
        ("result + 1", "uses result itself"),
    ],
)
def test_invalid_operands_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        evaluate(text)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64"])
def test_integers_above_53_bits_are_exact(dtype):
    integers = [2**60, 2**60 + 1, 2**62 + 6]
    frame = pd.DataFrame({"t": pd.array(integers, dtype=dtype)})
    expected = {f"bit(t, {n})": [t >> n & 1 for t in integers] for n in (0, 1, 60, 63)}
    expected |= {"t % 4": [0, 1, 2], f"t == {2**60 + 1}": [0, 1, 0], f"t > {2**60}": [0, 1, 1]}
    expected |= {f"t not in [{2**60}]": [0, 1, 1]}
    assert {text: evaluate(text, frame).tolist() for text in expected} == expected


def test_definitions_resolve_in_any_order():
    np.testing.assert_array_equal(evaluate("b + 1", b="Q1 * 2", Q1="-Q1"), [-1, 3, -1, -1])
    with pytest.raises(ConfigError, match="circular"):
        evaluate("b", b="result")


@pytest.mark.parametrize(
    "pattern", ["{name}_{component}", "{component}_{name}", "mu_{component}{i}"]
)
@pytest.mark.parametrize(
    "components", ["px py pz E", "px py pz mass", "pt eta phi M", "pt eta phi energy", "pt eta phi"]
)
def test_objects_agree_with_vector(pattern, components):
    rng, components = np.random.default_rng(0), components.split()
    first, second = objects = [
        vector.zip(
            {
                "pt": rng.uniform(5, 50, 100),
                "eta": rng.normal(size=100),
                "phi": rng.uniform(-np.pi, np.pi, 100),
                "mass": rng.uniform(1, 5, 100) * (len(components) == 4),
            }
        )
        for _ in range(2)
    ]
    frame = pd.DataFrame(
        {
            pattern.format(name=f"mu{i}", component=component, i=i): np.asarray(
                getattr(p4, component)
            )
            for i, p4 in enumerate(objects, start=1)
            for component in components
        }
    )
    expected = {"mass": (first + second).mass, "pt": (first + second).pt}
    expected |= {"delta_r": first.deltaR(second), "delta_phi": first.deltaphi(second)}
    for function, values in expected.items():
        np.testing.assert_allclose(
            evaluate(f"{function}(mu1, mu2)", frame), np.asarray(values), rtol=1e-8
        )
