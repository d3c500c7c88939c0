import polars as pl


def test_a_mistyped_flag_gets_a_hint(command):
    assert 'Did you mean "--never-sent"?' in command("sign", "folder", "--never-send").err


def test_a_quoted_column_may_hold_an_equals_sign(command, tmp_path):
    pl.DataFrame({"a=b": list(range(20)) * 5}).write_csv(tmp_path / "data.csv")
    assert command("risk", tmp_path / "data.csv", "--keys", "a=b", "--band", '"a=b"=10', "--json").json["classes"] == 2


def test_an_escape_code_in_an_error_stays_text(command):
    assert "\\x1b[35m" in command("verify", "folder\x1b[35m").err


def test_an_escape_code_in_a_notice_stays_text(command, tmp_path, caplog):
    (tmp_path / "data.csv").write_text("Town\x1b[35m,Age\n" + "a,30\nA,31\n" * 5)
    outcome = command("risk", tmp_path / "data.csv", "--keys", "Town\x1b[35m")
    assert "\\x1b[35m" in outcome.err
    assert "\x1b" not in outcome.err + outcome.out + "".join(caplog.messages)


def test_a_name_may_hold_a_quote(command, tmp_path):
    pl.DataFrame({'Rim 15"': list(range(20)) * 5, 'a"b': 1}).write_csv(tmp_path / "data.csv")
    flags = ["--keys", 'Rim 15",a"b', "--band", 'Rim 15"=10', "--profile", 'Rim 15" > 3', "--json"]
    assert command("risk", tmp_path / "data.csv", *flags).json["classes"] == 2
