import io

from hypothesis import given, settings
from hypothesis import strategies as st

import torchmend
from explain.catalogue import CASES

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

cases = st.sampled_from([case for case in CASES if case.code != "unknown"])
words = st.sampled_from(sorted({word for case in CASES for word in case.log.split(" ")}))
scrambled = st.lists(words | st.text(max_size=3), max_size=40).map(" ".join)
quiet_lines = st.lists(
    st.sampled_from(
        [
            "[3/9] c++ -Werror=format -O2 -c other.cpp -o other.o\n",
            "other.cpp:4:9: warning: unused variable 'error' [-Wunused-variable]\n",
            "ptxas info    : Used 32 registers\n",
            "Requirement already satisfied: ninja\n",
            "\n",
        ]
    ),
    max_size=8,
).map("".join)


def answer(log):
    return [(diagnostic.code, diagnostic.subject) for diagnostic in torchmend.explain(log)]


class Trickle(io.BytesIO):
    """Gives a few bytes at a time, as a pipe may."""

    def __init__(self, data, step):
        super().__init__(data)
        self.step = step

    def read(self, size=-1):
        return super().read(min(size, self.step))


@seeded
@given(scrambled | st.binary())
def test_any_input_gives_well_formed_diagnostics(log):
    for diagnostic in torchmend.explain(log):
        assert diagnostic.code != "unknown"
        assert diagnostic.evidence
        assert "\n" not in diagnostic.message


@seeded
@given(cases, quiet_lines, quiet_lines)
def test_other_steps_do_not_change_the_answer(case, before, after):
    step = "[4/9] c++ -c next.cpp\n"
    assert answer(before + step + case.log + step + after) == answer(case.log)


@seeded
@given(cases, st.integers(2, 8))
def test_a_log_from_many_ranks_reads_as_one(case, ranks):
    lines = case.log.splitlines(keepends=True)
    log = "".join(f"[rank{rank}]: {line}" for rank in range(ranks) for line in lines)
    assert answer(log) == answer(case.log)


@seeded
@given(cases, st.integers(1, 50), st.sampled_from(["utf-8", "utf-16", "gbk"]))
def test_the_size_of_reads_does_not_matter(case, step, encoding):
    data = case.log.encode(encoding, "replace")
    assert answer(Trickle(data, step)) == answer(data)
