import datetime
import re
import tomllib

import numpy as np
import polars as pl
import pytest

from discreet.api.init import draft_spec
from discreet.api.run import run
from discreet.model.errors import InputError
from discreet.release.demo.portfolio import simulate_portfolio
from discreet.release.opening import open_context

ROWS = 3000


@pytest.fixture(scope="module")
def extract():
    """As a policy system would export it: clients with several vehicles, and everything known about them."""
    random = np.random.default_rng(0)
    client = np.sort(random.integers(0, 2200, ROWS))
    town = client % 60

    def word(number):
        return "".join("bcdfgklmnprstvz"[int(digit)] + "aeiou"[int(digit) % 5] for digit in f"{number:04}").title()

    return pl.DataFrame(
        {
            "Policy No": [f"P-{number:06}" for number in range(ROWS)],
            "clientId": client + 500_000,
            "Holder": [f"{word(number % 50)} {word(number)}" for number in client],
            "Contact": [f"client{number}@example.com" for number in client],
            "has_email": client % 2 == 0,
            "Agent notes": [f"Called on day {number} about a broken windscreen" for number in range(ROWS)],
            "DOB": [datetime.date(1950, 1, 1) + datetime.timedelta(int(n * 7919 % 18000)) for n in client],
            "Geschlecht": np.where(client * 31 % 7 < 3, "F", "M"),
            "ZIP_CODE": [f"{1000 + 170 * number:05}" for number in town],
            "x7": town * 37 % 61 + 0.5,
            "Occupation": ["Astronaut"] * 3 + list(random.choice(["Clerk", "Nurse", "Driver"], ROWS - 3)),
            "Smoker": random.choice(["yes", "no"], ROWS),
            "Annual income": np.r_[987_654_321, 1237, random.lognormal(10.5, 0.4, ROWS - 2)].round(),
            "x9": random.exponential(900, ROWS).round(2) * (random.random(ROWS) < 0.1),
            "Cover": random.choice(["Basic", "Full"], ROWS),
        }
    )


@pytest.fixture(scope="module")
def draft(extract, tmp_path_factory):
    folder = tmp_path_factory.mktemp("draft")
    extract.write_parquet(folder / "motor_2026.parquet")
    return draft_spec(folder / "motor_2026.parquet", output=folder / "release.toml")


def test_roles_come_from_values_names_and_proxies(draft):
    named = {
        role: {each.name for each in draft.columns if each.role == role} for role in {c.role for c in draft.columns}
    }
    assert named == {
        "identifier": {"Policy No", "clientId", "Holder", "Contact"},
        "quasi": {"DOB", "Geschlecht", "ZIP_CODE", "x7", "Occupation", "has_email", "Cover"},
        "sensitive": {"Smoker", "Annual income", "x9"},
        None: {"Agent notes"},
    }
    assert {each.name for each in draft.columns if each.special_category} == {"Smoker"}
    assert [each.name for each in draft.columns if each.review] == ["Cover"]
    assert "# Review: nothing in its name" in draft.text
    assert next(each.proxy_for for each in draft.columns if each.name == "x7") == "ZIP_CODE"


def test_the_client_and_not_the_policy_is_the_person(draft, extract):
    assert (draft.person, draft.rows, draft.people) == ("clientId", ROWS, extract["clientId"].n_unique())
    assert "some have several rows" in draft.edits[0]


def test_nothing_from_the_data_is_drafted_for_private_tables(draft):
    spec = tomllib.loads(draft.path.read_text())
    columns, vendor = spec["columns"], spec["recipients"]["vendor"]
    assert not {"values", "bounds"} & {key for column in columns.values() for key in column}
    assert all(column["from_data"] for column in columns.values() if "bands" in column)
    assert "max_rows" not in vendor
    assert vendor["tables"] == [{"by": ["Geschlecht"], "count": True}, {"count": True}]
    assert (columns["DOB"]["date"], columns["ZIP_CODE"]["prefix"], columns["x9"]["bands"]) == ("year", 2, [0])
    assert len(columns["Annual income"]["bands"]) == 4


def test_it_is_a_valid_spec_as_it_stands(draft, extract):
    context = open_context(draft.path, None, None, None)
    assert context.spec.data.population == "motor"
    assert set(extract.columns) - set(context.spec.columns) == {"Agent notes"}
    assert "#?" not in draft.text


def test_no_rare_value_or_extreme_is_shown(draft):
    shown = draft.text + draft.to_json() + str(draft.page())
    assert not re.search(r"Astronaut|987654321|\b1237\b|example\.com|windscreen|P-0", shown)


def test_one_person_with_many_rows_decides_no_band(tmp_path):
    fleet = pl.DataFrame({"client_id": [0] * 300, "income": 7.7e9})
    others = pl.DataFrame({"client_id": range(1, 201), "income": np.linspace(1000, 9000, 200)})
    spec = tomllib.loads(draft_spec(pl.concat([fleet, others]), output=tmp_path / "release.toml").text)
    assert max(spec["columns"]["income"]["bands"]) < 9000


@pytest.mark.parametrize("seed", range(8))
def test_no_band_is_the_least_or_greatest_value(tmp_path, seed):
    random = np.random.default_rng(seed)
    least, most = random.choice([-50, -3, 1, 20]), random.choice([100, 200, 3000])
    values = random.normal(most / 3, most / 2, 500).clip(least, most).round()
    spec = tomllib.loads(draft_spec(pl.DataFrame({"income": values}), output=tmp_path / "release.toml").text)
    column = spec["columns"]["income"]
    assert not {values.min(), values.max()} & {*column["bands"]}


def test_a_repeating_key_is_the_person_although_a_row_lacks_it(tmp_path):
    table = pl.DataFrame({"client_id": [None, *range(100, 299), *[999] * 60], "policy_id": range(260)})
    draft = draft_spec(table, output=tmp_path / "release.toml")
    assert (draft.person, draft.people) == ("client_id", 200)
    assert "empty in 1 row" in draft.edits[0]
    assert open_context(draft.path, table, None, None).dataset.table.row_count == 259


def test_a_draft_does_not_drop_many_rows_unasked_and_the_recipient_is_told(tmp_path):
    table = pl.DataFrame({"client_id": [*[None] * 100, *range(100, 299), 100], "sex": ["F", "M"] * 150})
    draft = draft_spec(table, output=tmp_path / "release.toml")
    with pytest.raises(InputError, match="empty in row 1"):
        run(draft.path, data=table, output=tmp_path / "out")

    start = draft.text.partition("[recipients.")[0].replace("#? empty_person", "empty_person")
    entry = 'relationship = "external"\nneeds = "exact-totals"\npurpose = "A return"\nknows = []\n'
    draft.path.write_text(f'{start}\n[recipients.state]\n{entry}tables = [{{ by = ["sex"], count = true }}]\n')
    run(draft.path, data=table, output=tmp_path / "out")
    assert "Rows with no client_id are left out" in (tmp_path / "out/state/package/README.txt").read_text()


def test_a_declaration_is_checked_and_drafted(extract, tmp_path):
    with pytest.raises(InputError, match='same "clientId"'):
        draft_spec(extract, one_row_per_person=True, output=tmp_path / "release.toml")
    assert draft_spec(extract, person="Policy No", output=tmp_path / "release.toml").person == "Policy No"


@pytest.mark.parametrize(
    "names",
    [
        ("Versichertennummer", "Geschlecht", "Eintrittsalter", "Schadenbetrag", "Tarifmerkmal"),
        ("NUMCONTRAT", "sexe", "âge_conducteur", "montant_sinistre", "formule"),
        ("nº póliza", "Sexo", "Edad", "importe_siniestro", "modalidad"),
        ("klantnr", "geslacht", "leeftijd", "schadebedrag", "dekking"),
        ("契約", "性別", "年齢", "金額", "種類"),
    ],
)
def test_a_panel_is_drafted_safely_in_any_language(names, tmp_path):
    random = np.random.default_rng(0)
    who = random.permutation(np.repeat(np.arange(400), random.geometric(0.2, 400)))
    sex, age = random.integers(1, 3, 400)[who], random.integers(18, 80, 400)[who]
    cost = random.integers(1, 9000, len(who)) * (random.random(len(who)) < 0.2)
    values = [[f"V{number:07}" for number in who], sex, age, cost, random.integers(3, size=len(who))]
    draft = draft_spec(pl.DataFrame(dict(zip(names, values, strict=True))), output=tmp_path / "release.toml")
    roles = {each.name: each.role for each in draft.columns}
    assert (draft.person, draft.people) == (names[0], 400)
    assert [roles[name] for name in names] == ["identifier", "quasi", "quasi", "sensitive", "quasi"]


def test_the_contract_is_found_and_the_claim_amount_kept(public_data, tmp_path):
    draft = draft_spec(public_data("portfolios/beMTPL16.parquet"), output=tmp_path / "release.toml")
    roles = {each.name: each.role for each in draft.columns}
    assert (draft.person, roles["claim_value"]) == ("insurance_contract", "sensitive")
    assert "other" not in roles.values()


def test_a_unique_key_with_gaps_is_not_the_person_and_the_draft_says_so(tmp_path):
    table = pl.DataFrame({"customer_no": [None, *range(99)], "policy_id": range(100)})
    draft = draft_spec(table, output=tmp_path / "release.toml")
    assert draft.person == "policy_id"
    assert '"customer_no" might mark a person' in draft.edits[0]


def test_any_column_name_and_path_survive_toml(tmp_path):
    names = ['age "now"', "age.at[start]", "age\\n", "age\n[data]", "age\x7f\x1b", "âge # 年", "value", "who"]
    data = tmp_path / "the insurer's files" / "données #1.parquet"
    data.parent.mkdir()
    (tmp_path / "specs").mkdir()
    pl.DataFrame({name: np.arange(300) * (7 + index) % 61 for index, name in enumerate(names)}).write_parquet(data)
    spec = tomllib.loads(draft_spec(data, output=tmp_path / "specs" / "release.toml").text)
    assert set(spec["columns"]) == set(names)
    assert spec["data"]["path"] == "../the insurer's files/données #1.parquet"


def test_how_the_file_was_read_goes_into_the_spec(tmp_path, command):
    (tmp_path / "a.csv").write_text("start;age\n" + "01/02/2024;30\n03/04/2024;-8\n" * 30)
    flags = ["--date-format", "start=%d/%m/%Y", "--missing=-8"]
    assert command("init", tmp_path / "a.csv", *flags, "-o", tmp_path / "a.toml").status == 0
    table = open_context(tmp_path / "a.toml", None, None, None).dataset.table.collect()
    assert table.rows()[:2] == [(datetime.date(2024, 2, 1), 30), (datetime.date(2024, 4, 3), None)]


def test_a_column_that_reads_two_ways_is_withheld_until_that_is_settled(tmp_path):
    (tmp_path / "a.csv").write_text("start,age\n" + "01/02/2024,30\n03/04/2024,40\n" * 30)
    draft = draft_spec(tmp_path / "a.csv", output=tmp_path / "a.toml")
    assert list(tomllib.loads(draft.text)["columns"]) == ["age"]
    assert "date_order = " in draft.edits[1]


def test_a_variable_label_stands_in_for_an_opaque_name(tmp_path):
    answers = pl.DataFrame({"q1": [1, 2] * 30, "q2": [1, 2, 3] * 20}).to_pandas()
    pytest.importorskip("pyreadstat").write_sav(answers, tmp_path / "a.sav", column_labels=["Sex", "Religion"])
    columns = tomllib.loads(draft_spec(tmp_path / "a.sav", output=tmp_path / "a.toml").text)["columns"]
    assert columns == {
        "q1": {"role": "quasi"},
        "q2": {"role": "sensitive", "special_category": True},
    }


@pytest.mark.parametrize("rows", [1, 30])
def test_a_tiny_or_empty_column_gets_no_suggestion(tmp_path, rows):
    table = simulate_portfolio(rows).with_columns(income=pl.lit(None, pl.Float64))
    columns = tomllib.loads(draft_spec(table, output=tmp_path / "release.toml").text)["columns"]
    assert not any("bands" in column for column in columns.values())


def test_every_type_of_column_gives_valid_toml(tmp_path):
    n = pl.int_range(400) * 7 % 97
    kinds = [n.cast(kind) for kind in (pl.UInt8, pl.Float32, pl.Decimal(9, 2), pl.Date, pl.Datetime, pl.Time)]
    kinds += [n > 40, (n % 3).cast(pl.String).cast(pl.Categorical), 1 / (n % 50), n * 2**55, -n * 1e-12]
    table = pl.select(**{f"income {index}": column for index, column in enumerate(kinds)})
    draft = draft_spec(table, output=tmp_path / "release.toml")
    assert set(open_context(draft.path, table, None, None).spec.columns) == set(table.columns)


def test_it_never_replaces_a_file(draft, extract):
    with pytest.raises(InputError, match="already exists"):
        draft_spec(extract, output=draft.path)
    assert draft.path.read_text("utf-8") == draft.text


def test_the_command_says_what_to_do_next(command, tmp_path, monkeypatch, extract):
    monkeypatch.chdir(tmp_path)
    extract.write_csv("policies.csv")
    outcome = command("init", "policies.csv")
    assert outcome.status == 0
    assert outcome.out.endswith("Then: discreet run release.toml --preview\n")
    assert command("init", "policies.csv").status == 2


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt8])
def test_small_integers_are_no_years(tmp_path, dtype):
    rows = pl.DataFrame({"x": pl.Series(list(range(10)) * 5, dtype=dtype)})
    assert draft_spec(rows, output=tmp_path / "release.toml").columns[0].review
