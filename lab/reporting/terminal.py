"""A comparison as plain text."""

from rich.cells import cell_len

from lab.reporting.comparison import Comparison

GAP = "  "


def as_text(comparison: Comparison, width: float) -> str:
    marks = ["", *("*" if setting.best else "" for setting in comparison.settings)]
    tables = [
        _table([marks, *map(list, zip(*rows, strict=True))], 1 + len(comparison.keys), width)
        for rows in comparison.tables()
    ]
    answers = [f"* {answer}" for answer in comparison.answers()]
    warnings = [f"Warning: {warning}" for warning in comparison.warnings()]
    return "\n".join([f"{comparison.model} on {comparison.data()}", "\n\n".join(tables), *answers, *warnings])


def _table(columns: list[list[str]], repeated: int, width: float) -> str:
    """Columns that pass `width` go on below, after the first ones again, so that nothing is cut or wrapped."""
    columns = [_aligned(column, left=number < repeated) for number, column in enumerate(columns)]
    parts = [columns[: repeated + 1]]
    for column in columns[repeated + 1 :]:
        if cell_len(GAP.join(each[0] for each in [*parts[-1], column])) > width:
            parts.append(columns[:repeated])
        parts[-1].append(column)
    return "\n\n".join("\n".join(map(GAP.join, zip(*part, strict=True))) for part in parts)


def _aligned(cells: list[str], left: bool) -> list[str]:
    width = max(map(cell_len, cells))
    padding = [" " * (width - cell_len(cell)) for cell in cells]
    return [cell + pad if left else pad + cell for cell, pad in zip(cells, padding, strict=True)]
