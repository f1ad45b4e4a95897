"""The file of results that tools/corpus adds to and resumes from, and its summary."""

from __future__ import annotations

import json
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

RECORD = Path(__file__).with_name("corpus_record.jsonl")
MODES = ("stock", "run", "patched")
# The last two are as far as a machine without a GPU can take some releases.
SUCCESSES = ("agrees", "imports", "loads")


@dataclass(frozen=True)
class Result:
    release: str
    mode: str
    stack: str  # the torch and the Python
    has_gpu: bool
    outcome: str  # one of SUCCESSES, or else the step that failed
    seconds: int = 0  # of processor time
    remark: str = ""
    ending: str = ""  # of the log, after a failure
    diff: str | None = ""  # what `torchmend patch` printed after `run`; None if it was not kept

    @property
    def counts(self) -> bool:
        return self.outcome in SUCCESSES

    @property
    def verdict(self) -> str:
        text = self.outcome if self.counts else f"fails: {self.outcome}"
        return text if self.has_gpu else f"{text} (no GPU)"


class Results:
    """One JSON object on each line. Nothing is overwritten, so a first try stays on record."""

    def __init__(self, file: Path, stack: str, record: Path | None = None) -> None:
        self.file, self.stack, self._record = file, stack, record
        self._lock = threading.Lock()
        text = file.read_text() if file.exists() else ""
        # A line without its end is one that a killed run was writing.
        whole = text[: text.rfind("\n") + 1]
        if whole != text:
            file.write_text(whole)
        results = (Result(**json.loads(line)) for line in whole.splitlines())
        self._all = [each for each in results if each.stack == stack]

    def add(self, result: Result) -> None:
        with self._lock, open(self.file, "ab", buffering=0) as file:
            file.write(json.dumps(asdict(result)).encode() + b"\n")
            self._all.append(result)
            if self._record:
                self._write_record(self._record)

    def _write_record(self, record: Path) -> None:
        """Leaves out logs and diffs, which hold this machine's paths and the releases' code."""
        results = (Result(**json.loads(line)) for line in self.file.read_text().splitlines())
        bare = (replace(e, ending="", diff="" if e.diff == "" else None) for e in results)
        record.write_text("".join(f"{json.dumps(asdict(each))}\n" for each in bare))

    def tries(self, release: str, mode: str) -> list[Result]:
        return [each for each in self._all if (each.release, each.mode) == (release, mode)]

    def latest(self, release: str, mode: str) -> Result | None:
        return next(reversed(self.tries(release, mode)), None)

    def table(self, releases: Sequence[str]) -> str:
        rows = [f"| Release | {' | '.join(MODES)} |", "|---" * (len(MODES) + 1) + "|"]
        for release in releases:
            results = (self.latest(release, mode) for mode in MODES)
            cells = (each.verdict if each else "not run" for each in results)
            rows.append(f"| {release} | {' | '.join(cells)} |")
        return "\n".join(rows)

    def summary(self, releases: Sequence[str]) -> tuple[str, bool]:
        """Also whether `run` mends 90% of what stock torch fails at, and breaks nothing."""

        def counts(release: str, mode: str) -> bool:
            return any(each.counts for each in self.tries(release, mode)[-1:])

        compared = [r for r in releases if self.tries(r, "stock") and self.tries(r, "run")]
        broken = [each for each in compared if not counts(each, "stock")]
        sound = [each for each in compared if counts(each, "stock")]
        mended = sum(counts(each, "run") for each in broken)
        at_once = sum(self.tries(each, "run")[0].counts for each in broken)
        either = sum(counts(each, "run") or counts(each, "patched") for each in broken)
        harmed = sum(not counts(each, "run") for each in sound)
        text = (
            f"{self.stack}: {len(compared)} of {len(releases)} releases were compared\n"
            f"of the {len(broken)} that fail under stock torch, {mended} count under `run` "
            f"({at_once} at the first try), and {either} under `run` or once patched\n"
            f"of the other {len(sound)}, `run` breaks {harmed}"
        )
        return text, harmed == 0 and mended >= 0.9 * len(broken)
