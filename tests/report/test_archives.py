"""Every member is read, damage is an error, and too much is refused."""

import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import pytest
from xopen import xopen

from orttui.model.errors import OrttuiError
from orttui.read import imported
from orttui.triage import files, streams
from tests.support.command import orttui
from tests.support.logs import PASSING, errors_of, gtest_log, outcomes_of, triaged

pytestmark = pytest.mark.usefixtures("shop")

GOOD, BAD = PASSING.encode(), gtest_log(("B.Bad", "wrong")).encode()


def packed(data, kind):
    with xopen(f"packed.{kind}", "wb", threads=0) as file:
        file.write(data)
    return Path(f"packed.{kind}").read_bytes()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["gz", "xz", "bz2", "zst"])
def test_compression_goes_by_content_and_a_cut_is_noticed(kind):
    assert triaged(packed(GOOD, kind) + packed(BAD, kind), "misnamed.gz").counts == {"pass": 2, "fail": 1}
    assert triaged(GOOD, f"already-unpacked.{kind}").exit_status == 0
    assert "cut short" in errors_of(triaged(packed(GOOD, kind) + packed(BAD, kind)[:-9]))


@pytest.mark.parametrize("outer", [zipped, tarred])
@pytest.mark.parametrize("inner", [zipped, tarred])
def test_members_are_read_at_any_depth(outer, inner):
    data = gzip.compress(outer({"a.log": GOOD, "more": gzip.compress(inner({"x/b_test.log.xz": packed(BAD, "xz")}))}))
    report = triaged(data)
    assert [result.id for result in report.results] == [("a", "A.One"), ("a", "A.Two"), ("b_test", "B.Bad")]
    assert (report.errors, report.problems) == ([], [])


def test_an_archive_on_standard_input():
    assert orttui("triage", "-", "--json", stdin=zipped({"a.log": GOOD, "b.log": BAD})).json["unexpected"] == 1


def test_a_tar_cut_anywhere_is_not_green():
    whole = tarred({"a.log": GOOD, "b.log": GOOD})
    assert triaged(whole).exit_status == 0
    for length in (*range(900, 2048, 100), 1024, 1536, 2048):
        assert "cut short" in errors_of(triaged(whole[:length])), length
    assert "B.Bad" in outcomes_of(triaged(whole + tarred({"c.log": BAD})))


@pytest.mark.parametrize("archive", [zipped, tarred])
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("b.log.gz", gzip.compress(GOOD)[:20]),
        ("b.zip", zipped({"b.log": GOOD})[:-30]),
        ("b.xml", b"<testsuites><testsuite><testcase name="),
        ("b.json", b'{"testsuites": [{"name": "A"}]}'),
        ("b.log.7z", b"7z\xbc\xaf\x27\x1c\0\x04"),
        ("b.log", GOOD[:90]),
        ("b.xml", b""),
        ("b", b"\n"),
        ("b.log.gz", gzip.compress(b"")),
    ],
)
def test_a_member_that_cannot_be_read_whole_is_an_error(archive, name, data):
    report = triaged(archive({"a.log": GOOD, name: data, "c.log": BAD}))
    assert "b" in {error.binary for error in report.errors}
    assert "B.Bad" in outcomes_of(report)


def test_a_damaged_zip():
    whole = zipped({"a.log": GOOD, "b.log": GOOD})
    assert "a.log" in errors_of(triaged(whole.replace(b"A.Two", b"A.Tw0", 2)))
    with pytest.raises(OrttuiError, match=r"ci\.log: it is cut short"):
        triaged(whole[:-40])


def test_members_that_are_no_reports_are_named():
    report = triaged(zipped({"a.log": GOOD, "meta.json": b'{"id": 1}', "plot.png": b"\x89PNG\0", "setup.txt": b"hi"}))
    assert report.exit_status == 0
    assert report.problems[0].message.endswith("2 members: meta.json, plot.png")


def test_a_placeholder_and_a_standard_error_may_be_empty():
    assert triaged(zipped({"a.log": GOOD, ".gitkeep": b"", "a.stderr.txt": b"", "a.err": b""})).exit_status == 0


@pytest.mark.parametrize(
    ("module", "limit", "data"),
    [
        (files, "MOST_DOCUMENT_BYTES", b'{"testsuites": [' + b" " * 99_000),
        (streams, "MOST_UNPACKED_BYTES", b"\n" * 99_000),
        (streams, "MOST_UNPACKED_BYTES", zipped({f"{number}.gz": gzip.compress(GOOD * 99) for number in range(9)})),
        (imported, "MOST_KEPT_BYTES", GOOD * 99),
    ],
    ids=["document", "log", "members", "results"],
)
def test_input_past_a_limit_is_refused(monkeypatch, module, limit, data):
    monkeypatch.setattr(module, limit, 50_000)
    with pytest.raises(OrttuiError, match=r"ci\.log: .*more than triage reads"):
        triaged(gzip.compress(data))


def test_endless_packing_is_refused():
    data = GOOD
    for _ in range(10):
        data = gzip.compress(data)
    with pytest.raises(OrttuiError, match="layers"):
        triaged(data)
