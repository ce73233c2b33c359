"""A sweep's plan: every job's config and folder name, written before the first job starts."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from lab.core import storage
from lab.core.config import Config, key_of
from lab.core.errors import LabError
from lab.runs.folders import SWEEP_PLAN, RunFolder, runs_under
from lab.runs.migration import migrate_config

LONGEST_NAME = 120  # bytes


@dataclass
class Plan:
    swept: list[str]
    jobs: list[Config] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    links: list[Config] = field(default_factory=list)  # each job's interpolations as they were written, by key

    @classmethod
    def read(cls, sweep: Path) -> "Plan":
        try:
            stored = json.loads(
                (sweep / SWEEP_PLAN).read_bytes(), object_hook=lambda node: dict(node.get("_items_", node))
            )
            plan = cls(stored["swept"])
            for number, config in enumerate(stored["jobs"]):
                plan.add(migrate_config(config), stored["links"][number] if "links" in stored else {})
            plan.names = [_safe(name) for name in stored.get("names", plan.names)]
        except (ValueError, LookupError, TypeError) as error:
            raise LabError(f"{sweep / SWEEP_PLAN} is damaged. Its jobs can still be resumed one by one.") from error
        return plan

    def write(self, sweep: Path) -> None:
        storage.write(sweep / SWEEP_PLAN, json.dumps(_keys_kept(asdict(self)), indent=1))

    def add(self, config: Config, links: Config, name: str | None = None) -> None:
        name = name or self.name_for(config)
        if not name or name.casefold() in map(str.casefold, self.names):  # some file systems ignore case
            name = f"{len(self.jobs)}_{name}".rstrip("_")
        self.jobs.append(config)
        self.names.append(name)
        self.links.append(links)

    def name_for(self, config: Config) -> str:
        name = ",".join(self.swept_overrides(config))
        if len((safe := _safe(name)).encode()) <= LONGEST_NAME:
            return safe
        return (
            f"{safe.encode()[-LONGEST_NAME:].decode(errors='ignore')}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
        )

    def swept_overrides(self, config: Config) -> list[str]:
        return [override for override in config["overrides"] if key_of(override) in self.swept]


def not_started(sweep: Path) -> list[tuple[RunFolder, Config]]:
    plan = Plan.read(sweep)
    # By their values as well as their names, since hydra.sweep.subdir may have named the folders.
    started = []
    for job in runs_under(sweep):
        with suppress(LabError):  # a damaged config is named by whoever opens the run
            started.append(set(plan.swept_overrides(job.config())))
    jobs = zip((RunFolder(sweep / name) for name in plan.names), plan.jobs, strict=True)
    return [(job, each) for job, each in jobs if not job.holds_run and set(plan.swept_overrides(each)) not in started]


def _keys_kept(tree: Any) -> Any:
    """JSON would turn a key such as a class's number into text, so such a dict is stored as its items."""
    if isinstance(tree, dict):
        kept = {key: _keys_kept(value) for key, value in tree.items()}
        return kept if all(isinstance(key, str) for key in kept) else {"_items_": list(kept.items())}
    return list(map(_keys_kept, tree)) if isinstance(tree, list) else tree


def _safe(name: str) -> str:
    """Without what Windows, or the addresses of TensorBoard's projector, cannot take."""
    return re.sub(r'[\\/:*?"<>|+&#%\x00-\x1f]+', "_", name).strip(". ")
