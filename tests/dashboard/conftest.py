import pytest

from tests.synthetic import Entry, build_results

HOSTILE = '<img src=x onerror="window.hit=1"> **b** $x$ \\input{y} [a](b) :red[c]'
FORMULA = "=1+1 (collapsed)"


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """Markup in a label, in a description and in a cause of failure."""
    folder = tmp_path_factory.mktemp("hostile")
    entries = [
        Entry(),
        Entry("mine", label=HOSTILE, leak=1, outcomes={2: "failed"}, cause=HOSTILE),
        Entry("dropout", label=FORMULA, skill=2.2),
    ]
    build_results(folder, entries, name="names", images=40, corruptions=[("fog", 1, "generated")])
    record = folder / "benchmarks/names/benchmark.json"
    record.write_text(record.read_text().replace("Made up.", "<script>window.hit=1</script>"))
    return folder
