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
