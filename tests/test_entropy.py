import math
from pathlib import Path

import numpy as np
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from noisebench import entropy
from noisebench.cli.entropy import entropy as command
from noisebench.errors import UserError


def run(arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        (entropy.optimal_matrix(4), 4.828314),
        (entropy.optimal_matrix(32), 108.391734),
        (entropy.cyclic_matrix(4, 0.3), 1.461018),
        (entropy.cyclic_matrix(32, 0.3), 11.413598),
        (entropy.cyclic_matrix(4, 0.499), 6.907751),  # above the "optimal" one
    ],
)
def test_known_values(q, expected):
    assert entropy.linear_transform_change(q) == pytest.approx(expected, abs=1e-6)
    assert entropy.linear_transform_change(q, "image") == 0
    assert entropy.constraints(q).met and not entropy.constraints(q).row_equivalent


@given(k=st.integers(2, 40), g=st.floats(0, 0.49))
def test_closed_forms(k, g):
    cyclic = -math.log((1 - g) ** k - (-g) ** k)
    found = entropy.linear_transform_change(entropy.cyclic_matrix(k, g))
    assert found == pytest.approx(cyclic, abs=1e-9)
    found = entropy.linear_transform_change(entropy.optimal_matrix(k))
    assert found == pytest.approx((k - 1) * math.log(k + 1))


@pytest.mark.parametrize(
    ("q", "broken"),
    [
        (entropy.cyclic_matrix(4, 0.5), "full_rank"),
        (entropy.cyclic_matrix(32, 0.5), "full_rank"),
        (entropy.cyclic_matrix(4, 0.7), "own_sample_dominates"),
        (np.eye(3), "unit_rows"),
    ],
)
def test_each_constraint_breaks_alone(q, broken):
    found = entropy.constraints(q)
    counted = ["full_rank", "own_sample_dominates", "unit_rows"]
    assert [name for name in counted if not getattr(found, name)] == [broken] and not found.met
    assert (entropy.linear_transform_change(q) is None) == (broken == "full_rank")
    assert found.row_equivalent == (broken == "unit_rows")


@given(
    sigma=st.floats(0, 3),
    samples=st.lists(
        st.tuples(st.floats(0.1, 5), st.floats(0.1, 5), st.floats(-0.95, 0.95)),
        min_size=1,
        max_size=8,
    ),
)
def test_gaussian_agrees_with_the_determinants(sigma, samples):
    x, y, correlation = np.array(samples).T
    covariance = correlation * np.sqrt(x * y)
    clean, cross = np.diag(x), np.diag(covariance)
    noisy = clean + sigma**2  # Eq. 18

    def joint(features):
        return np.linalg.slogdet(np.block([[features, cross], [cross, np.diag(y)]])).logabsdet / 2

    latent = joint(clean) - joint(noisy)  # Eq. 12
    image = latent - (np.linalg.slogdet(clean).logabsdet - np.linalg.slogdet(noisy).logabsdet) / 2
    for space, expected in (("latent", latent), ("image", image)):
        found = entropy.gaussian_change(sigma, x, y, covariance, space)
        assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("g", "outcomes"), [(0, 1), (1, 2), (2 / 3, 3), (0.5, 2**1.5)])
def test_salt_and_pepper(g, outcomes):
    assert entropy.salt_and_pepper_change(g) == pytest.approx(-math.log(outcomes))
    assert entropy.salt_and_pepper_change(g, "image") == 0


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("linear_transform -k 4", "1.461018 nats"),
        ("linear_transform_optimal", "108.391734 nats"),
        ("linear_transform -k 4 --strength 0.5", "broken  rank(I + Q) = k"),
        ("linear_transform --space image", ": 0.000000 nats"),
        ("gaussian -k 3 --strength 1 --correlation 0", f"{-math.log(2):.6f} nats"),
        ("salt_and_pepper --strength 1", f"{-math.log(2):.6f} nats for each element"),
        ("q.csv", f"{-math.log(0.5):.6f} nats"),
    ],
)
def test_command(arguments, expected):
    Path("q.csv").write_bytes("\ufeff-0.25, 0.25\r\n0.25,-0.25\r\n".encode())
    assert expected in run(arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gausian", "Did you mean 'gaussian'"),
        ("gaussian --correlation 1", "correlation"),
        ("gaussian --feature-variance 0", "variances"),
        ("gaussian --strength nan", "strength"),
        ("salt_and_pepper --strength 2", "from 0 to 1"),
        ("linear_transform -k 100000", "from 1 to 2048"),
        ("wide.csv", "square"),
        ("gone.csv", "gone.csv"),
    ],
)
def test_mistakes(arguments, message):
    Path("wide.csv").write_text("1,2,3\n")
    with pytest.raises(UserError, match=message):
        run(arguments)
