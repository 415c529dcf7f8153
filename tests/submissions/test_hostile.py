"""Files that are built to do harm, or are simply broken, get a refusal and no traceback."""

import json
import random
import struct
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pyarrow as pa
import pytest

from noisebench.errors import UserError
from noisebench.results.stores import PREDICTIONS
from noisebench.submissions.arrow_sizes import unpacked_size
from noisebench.submissions.untrusted import Folder
from tests.submissions.support import BUNDLE, as_bytes, faults_of, members, repack


def refusal_of(*entries, method=ZIP_DEFLATED):
    with ZipFile(BUNDLE, "w") as archive:
        for name, content in entries:
            archive.writestr(name, content, method)
    return faults_of()["format"]


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "C:/x", "..\\x", "a\nb"])
def test_a_path_outside(name):
    assert "could lead outside" in refusal_of((name, ""))


def test_a_link():
    link = ZipInfo("bundle.json")
    link.external_attr = 0o120777 << 16
    assert "is a link" in refusal_of((link, "small.yaml"))


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("second", ["bundle.json", "Bundle.JSON"])
def test_a_member_twice(second):
    assert "twice" in refusal_of(("bundle.json", "{}"), (second, "{}"))


def test_a_zip_bomb():
    assert "would unpack to 20,000,000 bytes" in refusal_of(("a", bytes(20_000_000)))
    assert "another method" in refusal_of(("a", "b"), method=ZIP_BZIP2)


@pytest.mark.parametrize(("declared", "message"), [(2**32 - 2, "would unpack"), (9, "is damaged")])
def test_a_false_declared_size(declared, message):
    refusal_of(("bundle.json", bytes(1_000_000)))
    content = bytearray(Path(BUNDLE).read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, declared)
    Path(BUNDLE).write_bytes(content)
    assert message in faults_of()["format"]


@pytest.mark.parametrize(
    "text", ["[" * 100_000, '{"a": NaN}', '"\\ud800"', b"\x80\x04N."], ids=range(4)
)
def test_json_that_is_not(text):
    assert "not readable JSON" in refusal_of(("bundle.json", text))


def test_half_a_download(own_copy):
    own_copy.write_bytes(own_copy.read_bytes()[:5000])
    assert "not a readable zip" in faults_of()["format"]


def test_a_stowaway(own_copy):
    repack({"weights.pkl": b"\x80\x04N."})
    assert faults_of() == {"format": "weights.pkl does not belong here."}


def test_paths_inside_records(own_copy):
    index = next(name for name in members() if name.endswith("snapshot.json"))
    repack({index: members()[index].replace(b'"wobble.py"', b'"../wobble.py"')})
    assert "not the relative path" in faults_of()["source"]
    benchmark = json.loads(members()["benchmark.json"])
    benchmark["trials"][0]["run_id"] = "../../elsewhere"
    repack({"benchmark.json": json.dumps(benchmark)})
    assert "hexadecimal" in faults_of()["format"]


def read(content, schema):
    Path("in").mkdir(exist_ok=True)
    Path("in/a.arrow").write_bytes(content)
    return Folder(Path("in")).table("a.arrow", schema)


def test_the_unpacked_size_is_what_pyarrow_allocates():
    table = pa.table({"a": np.arange(5000), "b": pa.array(["x" * 50] * 5000)})
    assert unpacked_size(as_bytes(table)) == table.get_total_buffer_size()


@pytest.mark.parametrize("kind", ["zeros", "nulls", "dictionary"])
def test_an_arrow_bomb(kind):
    column = {
        "zeros": lambda: np.zeros(5_000_000),
        "nulls": lambda: pa.nulls(2**30),
        "dictionary": lambda: pa.DictionaryArray.from_arrays([0] * 10_000, ["x" * 100_000]),
    }
    table = pa.table({"a": column[kind]()})
    with pytest.raises(UserError, match="would unpack to"):
        read(as_bytes(table), table.schema)


def test_damaged_arrow_files_are_read_or_refused(own_copy):
    honest = next(content for name, content in members().items() if "predictions" in name)
    generator, refused = random.Random(0), 0
    for _ in range(400):
        content = bytearray(honest)
        for _ in range(4):
            content[generator.randrange(len(content))] = generator.choice([0, 1, 127, 128, 255])
        try:
            read(bytes(content), PREDICTIONS).to_pylist()
        except UserError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("value", [None, -1, 0, 10**30, "", "x", [], {}], ids=repr)
def test_any_value_in_a_record_is_accepted_or_refused(own_copy, value):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    honest, generator = members(), random.Random(repr(value))
    records = [name for name in honest if name.endswith(".json")] + ["benchmark.json"] * 10
    refused = 0
    for name in generator.sample(records, 8):
        fields = json.loads(honest[name])
        node, key = generator.choice(list(places(fields)))
        node[key] = value
        repack(honest | {name: json.dumps(fields)})
        refused += bool(faults_of())
    assert refused
