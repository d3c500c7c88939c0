"""From the training rows to a plan: each column's encoding, its place in the order, and what it must respect."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from discreet.model.conditions import DeclaredRule
from discreet.model.errors import InputError
from discreet.model.kernels import in_threads
from discreet.synthesis.columns.categories import Categories
from discreet.synthesis.columns.numbers import Numbers
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.columns.variable import Encoded, Variable
from discreet.synthesis.constraints import Constraint
from discreet.synthesis.declared import bind_rule, bind_where
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.people import People
from discreet.synthesis.rules import Rule
from discreet.synthesis.structure.dependencies import AllowedPairs, Dependency, find_dependencies
from discreet.synthesis.structure.formulas import Formula, find_formulas
from discreet.synthesis.structure.implications import find_implications
from discreet.synthesis.structure.indicators import find_one_hot_groups
from discreet.synthesis.structure.offsets import Offset, find_base, offset_pattern
from discreet.synthesis.structure.order import choose_predictors, most_predictors, visit_order
from discreet.synthesis.structure.orderings import find_bands, find_orderings
from discreet.synthesis.structure.patterns import Pattern
from discreet.synthesis.structure.sums import find_sums, keep_from_going_negative


def order_columns(
    raw: Mapping[str, RawColumn],
    options: SynthesisOptions,
    rules: Sequence[DeclaredRule] = (),
    found: Sequence[tuple[str, str]] = (),
) -> list[str]:
    """The visit order. `found` pairs a column with one that had better come after it."""
    after = {name: list(options.predictors.get(name, ())) for name in raw}
    for rule in rules:
        after[rule.then.column] += [name for part in rule.when for name in part.columns]
    declared = {name: list(earlier) for name, earlier in after.items()}
    for earlier, later in found:
        after[later].append(earlier)
    for needs in (after, declared):
        order = visit_order(list(raw.values()), list(dict.fromkeys([*options.given, *options.order])), needs)
        late = [(a, b) for b, each in options.predictors.items() for a in each if order.index(a) >= order.index(b)]
        if not late:
            return order
    raise InputError('"{}" cannot predict "{}", because it is not drawn before it.'.format(*late[0]))


@dataclass(frozen=True, repr=False)
class ColumnPlan:
    """How one column is to be drawn."""

    column: Variable
    predictors: list[Variable]
    constraints: list[Constraint]
    pairs_allowed: AllowedPairs | None = None
    offset: Offset | None = None
    formula: Formula | None = None
    is_given: bool = False


@dataclass(frozen=True, repr=False)
class SynthesisPlan:
    recipes: list[ColumnPlan]
    declared: list[Rule]
    conditions: list[Rule]
    """What the rows are drawn to meet."""
    patterns: list[Pattern]


@dataclass(frozen=True)
class _Sequence:
    """The visit order, and what the user lets each column depend on."""

    order: list[str]
    options: SynthesisOptions

    @cached_property
    def place(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.order)}

    def may_follow(self, earlier: str, later: str) -> bool:
        return self.place[earlier] < self.place[later] and self.options.allows(earlier, later)

    def may_tie(self, names: Iterable[str]) -> bool:
        *earlier, last = sorted(names, key=self.place.__getitem__)
        return all(self.may_follow(name, last) for name in earlier)


def make_plan(
    raw: Mapping[str, RawColumn], people: People, options: SynthesisOptions
) -> tuple[SynthesisPlan, dict[str, Encoded]]:
    """The plan, and the training rows as it encodes them."""
    rules = options.read_rules(raw)
    # Columns in a condition are drawn first, so that the others follow from them and no row need be rejected.
    first = list(dict.fromkeys(name for test in options.read_where(raw) for name in test.columns))
    options = replace(options, order=[*first, *options.order])
    formulas = _find_formulas(list(raw.values()), people, [*options.given, *first])
    dependencies = find_dependencies([raw[name] for name in raw if name not in formulas], people)
    pairs = [(term, name) for name, formula in formulas.items() for term in formula.terms]
    pairs += [dependency[:2] for dependency in dependencies]
    sequence = _Sequence(order_columns(raw, options, rules, pairs), options)
    predictors = choose_predictors([raw[name] for name in sequence.order], most_predictors(len(raw)))
    predictors |= {name: list(declared) for name, declared in options.predictors.items()}
    columns, table = _encode(raw, predictors, dependencies, people)
    declared, conditions = [bind_rule(rule, raw, columns) for rule in rules], bind_where(options, raw, columns)
    formulas = {name: f for name, f in formulas.items() if all(sequence.may_follow(term, name) for term in f.terms)}
    exact = {name: formula for name, formula in formulas.items() if formula.is_exact}
    drawn = [name for name in columns if columns[name].encoding.size and name not in exact]
    found = list(find_one_hot_groups([raw[name] for name in raw if name in drawn], columns, table, people))
    tied = [pattern.columns for _, pattern in found] + [dependency[:2] for dependency in dependencies]
    found += _find_rules([raw[name] for name in drawn], columns, table, tied, people)
    found = [each for each in found if sequence.may_tie(each[1].columns) and set(each[1].columns) - {*options.given}]
    bounds = [rule for formula in exact.values() for rule in keep_from_going_negative(formula, columns, drawn)]
    constraints = _constraints(
        [*conditions, *declared, *bounds, *(rule for each, _ in found for rule in each)], sequence
    )

    def recipe_of(name: str) -> tuple[ColumnPlan, Pattern | None]:
        column, formula = columns[name], formulas.get(name)
        recipe = ColumnPlan(column, [columns[other] for other in predictors[name]], constraints[name])
        if name in options.given or not column.encoding.size:
            return replace(recipe, is_given=name in options.given), None
        if formula and formula.is_exact:
            return replace(recipe, formula=formula), formula.pattern
        # A dependency serves in either direction, so it survives an order that the user chose.
        for dependency in dependencies:
            other = {dependency.child: dependency.parent, dependency.parent: dependency.child}.get(name)
            if other and sequence.may_follow(other, name):
                allowed = AllowedPairs.of(columns[other], column, table, people)
                return replace(recipe, pairs_allowed=allowed), dependency.pattern
        if any(constraint.is_declared and constraint.lists_values for constraint in recipe.constraints):
            return recipe, None  # a distance has no cell for the values that the rule lists
        earlier = [raw[other] for other in columns if sequence.may_follow(other, name)]
        if base := formula or find_base(raw[name], column.encoding, earlier):
            pattern = formula.pattern if formula else offset_pattern(base)
            return replace(recipe, offset=Offset.of(base, table, people)), pattern
        return recipe, None

    made = [recipe_of(name) for name in columns]
    patterns = [pattern for _, pattern in made if pattern] + [pattern for _, pattern in found]
    return SynthesisPlan([recipe for recipe, _ in made], declared, conditions, patterns), table


def _find_formulas(columns: list[RawColumn], people: People, given: Sequence[str]) -> dict[str, Formula]:
    formulas = {formula.column: formula for formula in find_formulas(columns, people, given)}
    sums = find_sums([column for column in columns if column.name not in formulas], people, given)
    return formulas | {formula.column: formula for formula in sums}


def _constraints(rules: list[Rule], sequence: _Sequence) -> dict[str, list[Constraint]]:
    constraints: dict[str, list[Constraint]] = {name: [] for name in sequence.order}
    for rule in rules:
        last = max(rule.columns, key=sequence.place.__getitem__)
        constraints[last].append(Constraint.of(rule, last))
    return constraints


def _encode(
    raw: Mapping[str, RawColumn], predictors: Mapping[str, list[str]], dependencies: list[Dependency], people: People
) -> tuple[dict[str, Variable], dict[str, Encoded]]:
    parents = {dependency.child: raw[dependency.parent] for dependency in dependencies}
    dependent = {name for dependency in dependencies for name in dependency[:2]}

    def encode(column: RawColumn) -> tuple[Variable, Encoded]:
        if column.kind == "category":
            earlier = [raw[name] for name in predictors[column.name]]
            return Variable.of(column, Categories.of(column, people, earlier, parents.get(column.name)))
        return Variable.of(column, Numbers.of(column, people, is_code=column.name in dependent))

    encoded = in_threads(encode, [raw[name] for name in predictors])
    return {column.name: column for column, _ in encoded}, {column.name: rows for column, rows in encoded}


def _find_rules(
    raw: list[RawColumn],
    columns: Mapping[str, Variable],
    table: Mapping[str, Encoded],
    tied: list[tuple[str, ...]],
    people: People,
) -> list[tuple[list[Rule], Pattern]]:
    """`tied` lists the groups of columns that are held together already."""
    coded = [columns[column.name] for column in raw]
    bands = list(find_bands(coded, table, people))
    settled = {
        frozenset(pair) for names in tied + [each.columns for _, each in bands] for pair in combinations(names, 2)
    }
    others = [*find_implications(coded, table, people, settled), *find_orderings(raw, people)]
    return bands + [([rule], pattern) for rule, pattern in others]
