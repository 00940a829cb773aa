"""Folders that are no table, JSON with countless keys, a damaged state, and a full disk."""

import errno
import gzip
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import polars as pl
import pyarrow.fs
import pytest
from tables import LAST, around, counter, daily
from test_files import read

import sodagen
from sodagen.common.files import save
from sodagen.sources.lakes.parquet import snapshot_of
from sodagen.sources.lakes.storage import Storage

SALES = daily(30, 40, id=counter(), amount=around(50, 5))
SENSORS = pl.DataFrame({"id": range(100), "sensor": "a", "reading": 1.5})
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full and /proc")


def folder_of(**frames):
    Path("data").mkdir()
    for name, frame in frames.items():
        frame.write_parquet(f"data/{name}.parquet")
    return "data"


@pytest.mark.slow
def test_files_with_unrelated_columns_are_not_one_table(cli):
    folder = folder_of(q1=SALES, q2=SENSORS, q3=SALES)
    for command in (["plan", folder], ["suite", folder, "--no-llm", "-o", "out/"]):
        code, _, said = cli(*command)
        assert code == 2 and "q3.parquet and q2.parquet share 1 of their 5 columns" in said
    with pytest.raises(sodagen.InputError, match="data is not one table"):
        snapshot_of(Storage(Path(folder).resolve().as_posix(), pyarrow.fs.LocalFileSystem()))
    assert cli("suite", "data/*", "--no-llm", "-o", "out/")[0] == 0
    assert len(list(Path("out").glob("*.yml"))) == 3


def test_a_stray_file_in_a_tables_folder_is_no_pass():
    sodagen.suite(folder_of(q1=SALES), no_llm=True).save("c.yml")
    SENSORS.write_parquet("data/q2.parquet")
    assert sodagen.run("c.yml", LAST, no_store=True).reports[0].outcome == "error"


def test_files_whose_columns_changed_over_time_are_one_table():
    wider = SALES.with_columns(a=1, b=2, c=3, d=4)
    folder = folder_of(p1=SALES, p2=wider.rename({"id": "ID"}), p3=wider.rename({"d": "e"}))
    assert sum(sodagen.plan(folder).counts) == 3 * len(SALES)


def write_lines(rows):
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return "t.jsonl"


@on_linux
@pytest.mark.slow
def test_keys_that_are_data_take_little_memory():
    rows = ({"n": n, "seen": {f"user{n}": {"at": 1}, f"page{n}": {"at": 2}}} for n in range(20_000))
    program = (
        "import sodagen, sys; sodagen.plan(sys.argv[1]); "
        "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    )
    done = subprocess.run([sys.executable, "-c", program, write_lines(rows)], capture_output=True, check=True)
    assert int(done.stdout) < 800_000  # kB


@pytest.mark.parametrize(
    ("keys", "message"), [(2500, "limit is 2,000"), (1900, "1,900 different keys.*one nested object")]
)
def test_lines_with_ever_new_keys_are_refused(keys, message):
    with pytest.raises(sodagen.InputError, match=message):
        sodagen.plan(write_lines({f"k{n % keys}": n} for n in range(30_000)))


def test_the_types_and_order_of_json_lines_keys():
    rows = [{"z": 1, "a": 1, "hash": 2**64 - 1, "any": 1}, {"new": True, "z": -2, "a": 2.5, "any": "x"}]
    assert list(read(write_lines(rows)).to_dict(as_series=False).items()) == [
        ("z", [1, -2]),
        ("a", [1, 2.5]),
        ("hash", [str(2**64 - 1), None]),
        ("any", ["1", "x"]),
        ("new", [None, True]),
    ]


def test_long_json_gets_checks_for_its_commonest_fields_alone(capsys):
    rng = random.Random(0)
    rare = (
        {f"g{g}": {f"k{rng.randrange(150)}": 1 for _ in range(40)} for g in range(20)} for _ in range(200)
    )
    documents = [json.dumps({**own, "zone": "a"}) for own in rare]
    names = [column.name for column in sodagen.plan(pl.DataFrame({"doc": documents})).columns]
    assert "doc.zone" in names and len(names) < 10
    assert "commonest of 3,001 fields in doc" in capsys.readouterr().err


def test_a_struct_of_thousands_of_fields_is_only_checked_for_being_there():
    frame = pl.DataFrame({f"k{n}": [1, 2] for n in range(2100)}).select(inner=pl.struct(pl.all()))
    plan = sodagen.plan(frame.select(doc=pl.struct("inner", kind=pl.lit("a"))))
    assert [column.name for column in plan.columns] == ["doc"]


@pytest.mark.parametrize(
    ("damage", "place"),
    [
        ({"period": {"grain": "fortnight"}}, "period.grain"),
        ({"period": {"kind": "log"}}, "period.kind"),
        ({"options": {"rules": 3}}, "options.rules"),
        ({"options": {"dataset": 3}}, "options.dataset"),
        ({"personal": "id"}, "personal"),
    ],
)
def test_a_bad_value_in_a_lock_is_named(cli, damage, place):
    SALES.write_parquet("t.parquet")
    sodagen.suite("t.parquet", no_llm=True).save("c.yml")
    lock, before = Path("c.lock.json"), Path("c.yml").read_text()
    lock.write_text(text := json.dumps(json.loads(lock.read_text()) | damage))
    for command in (["run", "c.yml", "--no-store"], ["suite", "t.parquet", "--no-llm", "-o", "c.yml"]):
        code, *said = cli(*command)
        assert code == 2 and f"c.lock.json is damaged: at `{place}`" in "".join(said)
    assert (Path("c.yml").read_text(), lock.read_text()) == (before, text)


@on_linux
@pytest.mark.parametrize(
    ("name", "copy"), [("t.csv", "rows.csv"), ("t.csv.gz", "t.csv"), ("t.jsonl", "0.parquet")]
)
def test_a_full_disk_is_not_blamed_on_the_file(monkeypatch, name, copy):
    text = (SALES.write_csv() if "csv" in name else SALES.write_ndjson()).encode()
    Path(name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    make = os.mkdir

    def make_full(path, *more):
        make(path, *more)
        Path(path, copy).symlink_to("/dev/full")

    monkeypatch.setattr(os, "mkdir", make_full)
    with pytest.raises(sodagen.ServiceError, match=r"temporary files in .*: the disk is full.*TMPDIR"):
        sodagen.plan(name)


@on_linux
@pytest.mark.parametrize("options", [[], ["--json"], ["--log-queries", "/dev/full"]])
@pytest.mark.slow
def test_output_to_a_full_disk_gives_one_clear_error(options):
    SALES.write_parquet("t.parquet")
    with Path("plan.txt" if "--log-queries" in options else "/dev/full").open("w") as output:
        command = [sys.executable, "-m", "sodagen", "plan", "t.parquet", *options]
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 3 and "the disk is full" in done.stderr and done.stderr.count("\n") == 1


def test_if_one_of_two_files_does_not_fit_both_stay_as_they_were(monkeypatch):
    paths = [Path("a.yml"), Path("a.2.yml")]
    save(dict.fromkeys(paths, "old"), force=False)
    synced = []

    def sync(descriptor):
        synced.append(descriptor)
        if len(synced) > 1:
            raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(sodagen.ServiceError, match=r"Cannot write a.*yml: the disk is full"):
        save(dict.fromkeys(paths, "new"), force=True)
    assert {path: path.read_text() for path in Path().iterdir()} == dict.fromkeys(paths, "old")
