import re

import numpy as np
import pytest

from pca2vae.paper.examples.check import EXAMPLES, check, load_example, misprints


@pytest.mark.parametrize(
    ("name", "step", "expected"),
    [
        ("pca-2d", "covariance", np.array([[207, 95], [95, 63]]) / 56),
        ("pca-2d", "sse_total_v2", 1.9748),
        ("pca-4d", "sse_total_v4", 136.75),  # the constant feature explains nothing
        ("ae", "a3", np.tanh(0.6 * (0.5 * np.tanh(1.6) + 0.2) + 0.3)),
        ("ae", "loss", 2.0527),
        ("ae", "grad_b4", [-0.1785, -2.0183]),
        ("ae", "new_W1", [0.3005, 0.4015]),
        ("vae", "a3", 0.8049),
        ("vae", "loss_kl", 0.3526),
        ("vae", "grad_kl_sigma", 0.6647),
        ("vae", "grad_z1_mu", 0.0257),
    ],
)
def test_correct_values(name, step, expected):
    values = {checked.step.name: checked.step.value for checked in check(name)}
    np.testing.assert_allclose(values[step], expected, atol=1e-4)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_printed_value_is_recomputed(name):
    recomputed = {checked.step.name for checked in check(name)}
    assert load_example(name)["printed"].keys() <= recomputed


def test_comparison_finds_six_misprints():
    assert [tuple(row.values()) for name in EXAMPLES for row in misprints(name)] == [
        ("3.9.1", "covariance[1, 1]", "3.71", "3.6964"),
        ("3.9.2", "projection_v2[6]", "-0.39", "-0.3684"),
        ("4.4", "a3", "0.6029", "0.6021"),
        ("4.4", "grad_b4[2]", "-0.1780", "-2.0183"),
        ("5.6", "a3", "0.8046", "0.8049"),
        ("5.6", "grad_kl_sigma", "0.6649", "0.6647"),
    ]


def test_the_command_marks_a_misprint_and_what_inherits_it(cli):
    steps, _ = cli("explain", "ae").out.split("Misprints:")
    lines = {line.split(":")[0].strip(): line for line in steps.splitlines()}
    assert lines["a3"].split()[-3:] == ["0.6021", "paper", "0.6029!"]
    assert lines["loss"].endswith("2.0514<")


def evaluate(working):
    """What a reader with a calculator gets from a formula with its numbers put in."""
    code = re.sub(r"\[.*?\]", r"array(\g<0>)", working)
    code = re.sub(r"\|\|(.*?)\|\|", r"norm(\1)", code)
    code = code.replace("·", "@").replace("^", "**")
    functions = {"array": np.array, "norm": np.linalg.norm, "tanh": np.tanh, "exp": np.exp}
    return eval(code, {"__builtins__": {}, "log": np.log, "pi": np.pi, **functions})


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_printed_formula_evaluates_to_its_printed_result(name, cli):
    text = cli("explain", name).out.replace("\n      = ", " = ").replace("\n    first entry", "")
    step_lines = re.findall(r"^  \w+: .* = .*", text, re.MULTILINE)
    assert len(step_lines) == len(check(name))
    for line, checked in zip(step_lines, check(name), strict=True):
        equalities, _, _ = line.partition("    paper")
        *_, working, result = equalities.split(" = ")
        computed = checked.step.value
        expected = computed if computed.size <= 2 else computed.flat[0]
        np.testing.assert_allclose(evaluate(result), expected, atol=5.1e-5, err_msg=line)
        if checked.step.name == "grad_kl_mu":
            assert working == "mu"  # with its number put in, this formula is its result
        else:
            # Every number in a working is rounded to four decimals.
            actual = evaluate(working)
            np.testing.assert_allclose(actual, expected, rtol=3e-4, atol=2e-4, err_msg=line)


def test_a_gradient_is_shown_with_its_chain_rule(cli):
    text = cli("explain", "ae").out.replace("\n      = ", " = ")
    assert "dL/dW3 = dL/dz3 * dz3/dW3 = dL/dz3 * latent = (-1.1089) * 0.6608 = -0.7328" in text
