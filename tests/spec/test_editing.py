import random
import re
import tomllib

import pytest

from discreet.spec.editing import edit_spec, put

SPEC = """\
# About the spec.
[data]
path = 'policies.csv'  # as exported

# About Age.
[columns.Age]
role = "quasi"
bands = [30, 40]

# About the town.
[columns."Home town"]
role = "quasi"

# About the vendor.
[recipients.vendor]
needs = "aggregates"

# About its table.
[[recipients.vendor.tables]]
by = ["Age"]
"""
CHOICES = {
    ("columns", "Age", "bands"): [None, [25], [25, 35.5]],
    ("columns", "Age", "role"): ["quasi", "other"],
    ("columns", "Home town", "groups"): [None, {"North": ['"York"']}, {"North": ["Hull"]}, {"a.b": ["Leeds", "Ely"]}],
    ("columns", "Cost"): [None, {"role": "sensitive"}, {"role": "other"}],
    ("recipients", "vendor", "tables"): [None, [{"by": ["Age"]}], [{"by": ["Age"]}, {"count": True}]],
    ("recipients", "new one"): [None, {"purpose": "Two\nlines"}, {"purpose": "C:\\data"}],
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_run_of_edits_gives_the_values_asked_for_and_keeps_the_comments(tmp_path, newline):
    path, draws, expected = tmp_path / "release.toml", random.Random(len(newline)), tomllib.loads(SPEC)
    path.write_bytes(SPEC.replace("\n", newline).encode())
    for place in draws.choices(list(CHOICES), k=50):
        value = draws.choice(CHOICES[place])
        put(expected, place, value)
        edit_spec(path, lambda given, place=place, value=value: put(given, place, value))
        text = path.read_bytes().decode()
        assert tomllib.loads(text) == expected
        assert re.findall("#[^\r\n]*", text) == re.findall("#.*", SPEC)
        assert f"# About the vendor.{newline}[recipients.vendor]" in text
        assert text.count(newline) == text.count("\n")
