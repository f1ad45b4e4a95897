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
@given(cases, st.sampled_from(["utf-8", "utf-16", "gbk"]), st.data())
def test_where_the_input_is_cut_does_not_matter(case, encoding, data):
    """explain() works in pieces, and pieces of any power of two up to 64 KiB end at that size."""
    log = f"目录/核.cpp:3:7: error: '变量' was not declared in this scope\n{case.log}"
    encoded = log.encode(encoding, "replace")
    expected = torchmend.explain(encoded.decode(encoding))
    assert "目录/核.cpp" in [diagnostic.file for diagnostic in expected]

    # Half of the cuts fall among the first line's letters, which take several bytes each.
    cut = data.draw(st.integers(0, 50) | st.integers(0, len(encoded)))
    padding = ((1 << 16) - cut) // (2 if encoding == "utf-16" else 1)
    blank_lines = "\n" * (padding % 64) + (" " * 63 + "\n") * (padding // 64)
    padded = (blank_lines + log).encode(encoding, "replace")
    assert torchmend.explain(padded) == expected
    assert torchmend.explain(Trickle(padded, data.draw(st.integers(1, 5000)))) == expected
