"""The compiled searches, each against a slow and obvious twin."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.linalg import null_space as dense_null_space
from scipy.optimize import linprog
from scipy.sparse import csr_array, eye_array

from discreet.tables.contributions import Contributions
from discreet.tabulation.audit import small_sums
from discreet.tabulation.audit.cycles import short_cycles
from discreet.tabulation.audit.knowledge import Knowledge
from discreet.tabulation.audit.null_space import null_space
from discreet.tabulation.audit.search import ChangeSearch
from discreet.tabulation.rules import Contributors
from discreet.tabulation.solver.elimination import hidden_by_elimination

SHAPE, ATOMS = (4, 4, 3), 48


def table(seed):
    """The lines of a table in three dimensions with a fifth of its atoms shown, and each atom's amount."""
    draws, atoms = np.random.default_rng(seed), np.eye(ATOMS)
    lines = [atoms.reshape(*SHAPE, ATOMS).sum(axis).reshape(-1, ATOMS) for axis in range(3)]
    return np.vstack([*lines, atoms[draws.random(ATOMS) < 0.2]]), draws.lognormal(3, 1, ATOMS)


@pytest.mark.parametrize("seed", range(3))
def test_the_null_space_is_whole(seed):
    shown, amounts = table(seed)
    columns = null_space(csr_array(shown), np.ones(ATOMS, bool), amounts)[0].toarray()
    assert np.abs(shown @ columns).max() < 1e-9
    assert np.linalg.matrix_rank(columns) == dense_null_space(shown).shape[1]


@pytest.mark.parametrize("seed", range(3))
def test_a_search_goes_as_far_as_a_linear_programme(seed):
    shown, amounts = table(seed)
    search = ChangeSearch(csr_array(shown), np.ones(ATOMS, bool), csr_array((0, ATOMS)), amounts)
    for atom in range(0, ATOMS, 5):
        aim, held = np.eye(ATOMS)[[atom]] * (-1) ** atom, np.array([ATOMS - 1 - atom])
        bounds = [(0, 0) if each in held else (-amount, None) for each, amount in enumerate(amounts)]
        best = -linprog(-aim[0], A_eq=shown, b_eq=np.zeros(len(shown)), bounds=bounds).fun
        limits = np.where(np.arange(ATOMS) == held, 0, [[np.inf], [np.inf]])
        assert search.furthest(csr_array(aim), 1e4, limits).toarray()[0] @ aim[0] == pytest.approx(best, abs=1e-4)


def test_a_cycle_keeps_every_shown_cell_and_every_bound():
    shown, amounts = table(0)
    aims, held = csr_array(np.eye(ATOMS)), csr_array(np.roll(np.eye(ATOMS), 1, axis=1))
    wanted, draws = np.full(ATOMS, 5.0), np.random.default_rng(0)
    changes = short_cycles(csr_array(shown), amounts, amounts < 0, aims, wanted, held, draws).toarray()
    assert not (changes @ shown.T).any()
    assert (changes >= -amounts).all()
    assert not (changes * held.toarray()).any()
    assert set(changes.diagonal()) == {0, 5}


@pytest.mark.parametrize("seed", range(2))
def test_elimination_hides_just_the_cells_that_would_give_a_target(seed):
    draws = np.random.default_rng(seed)
    atoms = np.eye(ATOMS)[draws.permutation(ATOMS)]
    targets, cells = atoms[:3], np.vstack([table(seed)[0][:40], atoms[3:]])
    shown, expected = [], []
    for cell in cells:
        expected.append(bool((np.abs(targets @ dense_null_space(np.array([*shown, cell]))).sum(axis=1) < 1e-9).any()))
        shown += [] if expected[-1] else [cell]
    found = hidden_by_elimination(csr_array(cells), 0, csr_array(targets), np.full(3, -1), np.zeros(3, bool))
    assert found.tolist() == expected


def random_sums(seed, is_signed):
    """Known sums of a few atoms, of which the first is known anyway; and who stands in each. Some atoms are empty."""
    draws, count = np.random.default_rng(seed), 10 if is_signed else 16
    shown = (draws.random((draws.integers(3, count - 3), count)) < 0.35) * 1.0
    atom = np.repeat(np.arange(count), draws.integers(0, 5, count))
    person = draws.integers(0, len(atom), len(atom)) if seed % 2 else np.arange(len(atom))
    return shown, atom, person


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 80), marks=pytest.mark.slow)])
@pytest.mark.parametrize("is_signed", [False, True])
def test_a_small_sum_is_found_just_when_trying_every_set_finds_one(seeds, is_signed):
    for seed in seeds:
        shown, atom, person = random_sums(seed, is_signed)
        count, ones, base = shown.shape[1], np.ones(len(atom), int), 2 + is_signed
        stands_in = csr_array((ones, (atom, person)), shape=(count, len(atom))).toarray()

        def are_new(sums, shown=shown):
            return np.subtract(
                *((np.abs(sums @ dense_null_space(each)) < 1e-7).all(1) * 1 for each in (shown, shown[:1]))
            )

        every = np.indices([base] * count).reshape(count, -1).T - float(is_signed)
        sizes = (np.abs(every[are_new(every) == 1]) @ stands_in > 0).sum(axis=1)
        if not (least := min(sizes, default=0)):
            continue
        for k in (least, least + 1):
            problem = SimpleNamespace(
                k=k,
                contributors=Contributors.of(Contributions(person, person, atom, ones * 1.0, ones), count, 2, True),
                can_rise=np.ones(count, bool),
                cells=csr_array(shown),
                of_today=eye_array(count, format="csr")[: 0 if is_signed else count],
            )
            blind, knowledge = (
                Knowledge(csr_array(each), problem.can_rise, problem.cells[:0], np.ones(count))
                for each in (shown[:1], shown)
            )
            found = small_sums.SmallSums(problem, blind).found(knowledge).toarray()
            assert are_new(found).all()
            assert ((np.abs(found) @ stands_in > 0).sum(axis=1) < k).all()
            assert len(found) or k == least
