import io

import pytest

import torchmend

LOG = "op.cpp:3:10: fatal error: glm/glm.hpp: No such file or directory\n"


def subjects(log):
    return [diagnostic.subject for diagnostic in torchmend.explain(log)]


def test_text_bytes_paths_and_files_are_all_read(tmp_path):
    path = tmp_path / "build.log"
    path.write_text(LOG)
    data = LOG.encode()
    with path.open("rb") as file:
        for log in (LOG, data, bytearray(data), memoryview(data), path, file, io.BytesIO(data)):
            assert subjects(log) == ["glm/glm.hpp"]
        assert not file.closed


def test_a_string_is_never_a_file_name(tmp_path):
    path = tmp_path / "build.log"
    path.write_text(LOG)
    assert torchmend.explain(str(path)) == []


def test_unknown_fields_are_none():
    (found,) = torchmend.explain("c++: fatal error: Killed signal terminated program cc1plus")
    assert (found.subject, found.file, found.line, found.column) == (None, None, None, None)


@pytest.mark.parametrize("log", [None, 3, [LOG], io.StringIO(LOG)])
def test_other_types_are_refused(log):
    with pytest.raises(TypeError, match="binary"):
        torchmend.explain(log)


def test_a_log_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "sparse.log"
    with path.open("wb") as file:
        file.truncate((2 << 30) + 1)
    with path.open("rb") as file:
        with pytest.raises(ValueError, match="2 GiB"):
            torchmend.explain(file)
        assert file.tell() == 0


def test_lines_of_one_log_may_differ_in_encoding():
    log = "警告 in UTF-8\n".encode() + "op.h:4:1: 错误：“uint64_t”不是一个类型名\n".encode("gbk")  # noqa: RUF001
    assert subjects(log) == ["uint64_t"]


def test_lone_surrogates_and_utf16_without_a_mark_do_no_harm():
    assert subjects("\udcff\n" + LOG) == ["glm/glm.hpp"]
    assert subjects(LOG.encode("utf-16-le")) == ["glm/glm.hpp"]
