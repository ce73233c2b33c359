"""Files that ship with the lab: beside the package in a checkout, inside it in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_ROOT = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent

CONF = _ROOT / "conf"
SAMPLE = _ROOT / "data" / "sample.txt"
SITCOM = [SAMPLE, _ROOT / "data" / "sample-more.txt"]
