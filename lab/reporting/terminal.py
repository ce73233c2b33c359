"""A comparison as plain text."""

from rich.cells import cell_len

from lab.reporting.comparison import Comparison

GAP = "  "


def as_text(comparison: Comparison, width: float) -> str:
    """Columns that pass `width` go on in a further table below, so that nothing is cut or wrapped."""
    rows = [["", *comparison.header()]]
    rows += [["*" if setting.best else "", *comparison.cells(setting)] for setting in comparison.settings]
    named = 1 + len(comparison.keys)
    columns = [_aligned(column, left=number < named) for number, column in enumerate(zip(*rows, strict=True))]
    tables = [columns[: named + 1]]
    for column in columns[named + 1 :]:
        if cell_len(GAP.join(each[0] for each in [*tables[-1], column])) > width:
            tables.append(columns[:named])
        tables[-1].append(column)
    text = "\n\n".join("\n".join(map(GAP.join, zip(*table, strict=True))) for table in tables)
    title = f"{comparison.model} on {comparison.data()}"
    warnings = [f"Warning: {warning}" for warning in comparison.warnings()]
    return "\n".join([title, text, *(f"* {answer}" for answer in comparison.answers()), *warnings])


def _aligned(cells: tuple[str, ...], left: bool) -> list[str]:
    width = max(map(cell_len, cells))
    padding = [" " * (width - cell_len(cell)) for cell in cells]
    return [cell + pad if left else pad + cell for cell, pad in zip(cells, padding, strict=True)]
