"""Turning a drawing into SVG, PDF and PNG, in one style and with text that is legible in each."""

import io
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from functools import cache

from matplotlib import font_manager, rcParams, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FaceFlags
from matplotlib.text import Text
from rich.cells import cell_len

from lab.reporting.style import FAINT, FONTS, INK

Spell = Callable[..., str]  # from a text, and perhaps its name, to what the format can show
Drawing = Callable[[Axes, Spell], None]

FORMATS = ("svg", "pdf", "png")
_OWN_FONT = "DejaVu Sans"  # it comes with matplotlib
_STYLE = {
    "font.family": _OWN_FONT,
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "axes.edgecolor": FAINT,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": "small",
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "text.color": INK,
    "text.parse_math": False,  # a token such as $x$ is no formula
    "svg.fonttype": "none",  # the viewer draws the glyphs, so that every script and colour emoji show
    "svg.hashsalt": "lab",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "savefig.dpi": 300,
}


def render(
    draw: Drawing, size: tuple[float, float], formats: Iterable[str] = FORMATS, font: float = 8
) -> dict[str, bytes]:
    def drawn(spell: Spell) -> Figure:
        figure = Figure(size, dpi=72, layout="constrained")  # a pixel is a point
        draw(figure.subplots(), spell)
        return figure

    files = {}
    with style.context(["default", _STYLE, {"font.size": font}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, is_spelled = drawn(lambda text, name=None: text), False
        for format in formats:
            if format != "svg" and not is_spelled and _needs_other_fonts(figure):
                figure, is_spelled = drawn(_glyphs_or_name), True
                for text in figure.findobj(Text):
                    text.set_fontfamily(list(dict.fromkeys([_OWN_FONT, *filter(None, map(_font_of, text.get_text()))])))
            lay_out(figure)
            undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
            figure.savefig(file := io.BytesIO(), format=format, metadata=undated)
            files[format] = file.getvalue()
    files["svg"] = files["svg"].replace(f"font-family: '{_OWN_FONT}'".encode(), f"font-family: {FONTS}".encode())
    return files


def lay_out(figure: Figure) -> None:
    """Once and for all, where matplotlib would do it again for each format."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def set_title(axes: Axes, *lines: str) -> None:
    room = axes.figure.bbox.width * 0.85 / (0.56 * rcParams["font.size"])
    axes.set_title("\n".join(textwrap.fill(line, int(room), max_lines=3) for line in lines if line))


def text_width(text: str) -> float:
    """In units of the font's size. The viewers' fonts are no wider than matplotlib's own."""
    if max(text) < "\u0590":
        return sum(map(_advance, text))
    return 0.62 * max(cell_len(text), 2 if max(text) >= "\u2600" else 1)


@cache
def _advance(character: str) -> float:
    font = font_manager.get_font(font_manager.findfont(_OWN_FONT))
    if not font.get_char_index(ord(character)):
        return 0.7
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100


def _needs_other_fonts(figure: Figure) -> bool:
    return any(_font_of(c) != _OWN_FONT for text in figure.findobj(Text) for c in text.get_text() if not c.isascii())


def _glyphs_or_name(text: str, name: str | None = None) -> str:
    if name and not all(map(_font_of, text)):
        text = name
    return "".join(character if _font_of(character) else f"[{_name_of(character)}]" for character in text)


def _name_of(character: str) -> str:
    name = unicodedata.name(character, "CJK")
    return (
        f"U+{ord(character):04X}" if name.startswith("CJK") else re.sub(r".* (LETTER|SYLLABLE|SIGN) ", "", name).lower()
    )


@cache
def _font_of(character: str) -> str | None:
    """The first installed font in which matplotlib can draw it."""
    fonts = [font for font in font_manager.fontManager.ttflist if (font.style, font.weight) == ("normal", 400)]
    fonts.sort(key=lambda font: (font.name != _OWN_FONT, font.name))
    return next((font.name for font in fonts if character == "\n" or ord(character) in _codes(font.fname)), None)


@cache
def _codes(file: str) -> frozenset[int]:
    font = font_manager.get_font(file)
    draws_no_glyphs = FaceFlags.COLOR in font.face_flags or "LastResort" in file  # but blanks, or boxes
    return frozenset(() if draws_no_glyphs else font.get_charmap())
