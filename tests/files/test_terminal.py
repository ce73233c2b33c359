from lab.core.errors import LabError, Stopped, note
from lab.core.vectors import UnknownToken


def test_escape_codes_are_spelt_out_in_notes_and_errors(capsys):
    raw, shown = "\x1b]0;title\x07\x9b2J\r\tné\n👩‍🚀", "<U+001B>]0;title<U+0007><U+009B>2J<U+000D>\tné\n👩‍🚀"
    note(raw)
    assert capsys.readouterr().err == shown + "\n"
    assert str(LabError(raw)) == str(UnknownToken(raw)) == shown
    assert str(Stopped(15, raw)).endswith(shown)
