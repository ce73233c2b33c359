"""What the page and the figures share. It is kept apart from matplotlib, which is slow to import."""

COLUMN = 3.4  # inches, in a paper of two columns
PALETTE = ("#1f5fa8", "#d1495b", "#1b8a5a", "#d98200", "#7b4fb3", "#0c95a8", "#8c5a3c", "#c9479f", "#75801a", "#5c677d")
INK, FAINT = "#1f2933", "#7b8794"
# For an SVG's viewer. The text fonts come first for the digits, which emoji fonts have too.
FONTS = (
    "'Noto Sans', 'Helvetica Neue', Arial, 'Liberation Sans', 'Apple Color Emoji', 'Segoe UI Emoji', "
    "'Noto Color Emoji', sans-serif"
)


def shortened(text: str, most: int = 28, ending: int = 6) -> str:
    return text if len(text) <= most else f"{text[: most - ending - 1]}…{text[len(text) - ending :]}"
