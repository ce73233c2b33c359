import json
from pathlib import Path

from lab.core.errors import LabError, Stopped, note
from lab.core.vectors import UnknownToken


def test_escape_codes_are_spelt_out_in_notes_and_errors(capsys):
    raw, shown = "\x1b]0;title\x07\x9b2J\r\tné\n👩‍🚀", "<U+001B>]0;title<U+0007><U+009B>2J<U+000D>\tné\n👩‍🚀"
    note(raw)
    assert capsys.readouterr().err == shown + "\n"
    assert str(LabError(raw)) == str(UnknownToken(raw)) == shown
    assert str(Stopped(15, raw)).endswith(shown)


def test_escape_codes_in_tokens_and_file_names_stay_off_the_terminal(command):
    token = "\x1b[2J\x9b1m"
    Path("v.txt").write_text(f"a 1.0 0.0\n{token} 1.0 1.0\n", "utf-8")
    as_json = command("similar", "v.txt", "a", "--json").stdout
    assert json.loads(as_json)[0]["token"] == token
    shown = as_json + command("similar", "v.txt", "a").stdout + command("export", "v.txt", token).stderr
    assert not {"\x1b", "\x9b"} & {*shown, *command("similar", token + "x", "a", expect=1).stderr}
