"""The corpus's own bookkeeping: its list, and results that outlast a run."""

import ast
import random
import shutil

import pytest

from devtools.corpus_releases import RELEASES, Release
from devtools.corpus_results import MODES, Result, Results
from devtools.corpus_trial import CHECKS, Bench, StoppedError, Trial


def test_each_release_has_a_check():
    functions = {getattr(node, "name", "") for node in ast.parse(CHECKS.read_text()).body}
    assert {release.check for release in RELEASES} <= functions
    assert len({release.label for release in RELEASES}) == len(RELEASES)


def test_a_file_that_is_cut_anywhere_resumes_with_its_whole_results(tmp_path):
    file, choose = tmp_path / "results.jsonl", random.Random(0)
    written = [Result("a", mode, "here", True, "build", diff="é\udcff\n") for mode in MODES]
    for _ in range(20):
        file.unlink(missing_ok=True)
        for result in written:
            Results(file, "here").add(result)
        kept = file.read_bytes()[: choose.randrange(file.stat().st_size)]
        file.write_bytes(kept)
        Results(file, "elsewhere").add(Result("a", "patched", "elsewhere", True, "agrees"))
        found = [each for mode in MODES for each in Results(file, "here").tries("a", mode)]
        assert found == written[: kept.count(b"\n")]


def test_the_summary_tells_a_first_try_from_a_later_one(tmp_path):
    results = Results(tmp_path / "results.jsonl", "here")
    for release, mode, outcome in [
        ("old", "stock", "build"),
        ("old", "run", "call"),
        ("old", "run", "agrees"),
        ("new", "stock", "agrees"),
    ]:
        results.add(Result(release, mode, "here", True, outcome))
    text, has_passed = results.summary(["old", "new"])
    assert has_passed
    assert "1 of 2 releases were compared" in text
    assert "1 count under `run` (0 at the first try)" in text
    results.add(Result("new", "run", "here", True, "import"))
    assert not results.summary(["old", "new"])[1]


def test_the_record_gets_each_result_at_once_without_its_log_or_code(tmp_path):
    record = tmp_path / "record.jsonl"
    results = Results(tmp_path / "results.jsonl", "here", record)
    results.add(
        Result("a", "run", "here", True, "call", 7, ending="/home/me/a.cu", diff="+ theirs")
    )
    recorded = Results(record, "here").tries("a", "run")
    assert recorded == [Result("a", "run", "here", True, "call", 7, diff=None)]


def test_a_trial_that_runs_out_of_time_has_no_result(tmp_path):
    project = tmp_path / "slow-1"
    project.mkdir()
    (project / "setup.py").write_text("import time; time.sleep(600)")
    shutil.make_archive(str(project), "gztar", tmp_path, project.name)
    bench = Bench(tmp_path, tmp_path / "work", "here", has_gpu=False, is_offline=True, timeout=0)
    with pytest.raises(StoppedError):
        Trial(bench, Release("slow", "1", 2026, "slow", ""), "stock").run("")
