import pytest

from earmark._util import code
from earmark._util.code import code_digest
from earmark.features import registry
from earmark.settings import Settings

CODE = """\
from earmark.helpers.shared import scale
from earmark.errors import Missing

def extract(value):
    if value < 0:
        raise Missing(f"{value} is negative")
    return scale * value, f"{value!r:>{scale}} # kept"
"""


@pytest.fixture
def digest_after(tmp_path, monkeypatch):
    monkeypatch.setattr(code, "PACKAGE", tmp_path)
    (tmp_path / "helpers").mkdir()

    def digest_after(old="", new="", shared="scale = 1", errors="Missing = KeyError"):
        for name, text in {"feature": CODE.replace(old, new), "helpers/shared": shared, "errors": errors}.items():
            (tmp_path / f"{name}.py").write_text(text)
        code._read.cache_clear()
        return code_digest(tmp_path / "feature.py", ("earmark.helpers",))

    return digest_after


@pytest.mark.parametrize(
    "edit",
    [
        {"old": "is negative", "new": "is below zero"},
        {"old": "(value):\n", "new": '(value):  # it\'s "so"\n    """Statement.\n\n    At length."""\n\n'},
        {"old": "(value)", "new": "(\n    value\n)"},
        {"old": "\n", "new": "\r\n"},
        {"errors": "Missing = ValueError"},
    ],
)
def test_wording_layout_and_unrelated_modules_do_not_count(digest_after, edit):
    assert digest_after(**edit) == digest_after()


@pytest.mark.parametrize(
    "edit",
    [
        {"old": "< 0", "new": "<= 0"},
        {"old": "# kept", "new": "# changed"},
        {"old": "    return", "new": "        return"},
        {"old": "raise Missing", "new": "raise KeyError"},
        {"shared": "scale = 2"},
    ],
)
def test_code_and_helpers_count(digest_after, edit):
    assert digest_after(**edit) != digest_after()


def test_the_digest_is_the_same_on_every_python(digest_after):
    assert digest_after() == "9dbb3b32ae81b0a4952fa5072375624f"


def test_a_feature_follows_its_options_and_the_content_of_its_files(tmp_path):
    def configured(name, **options):
        return registry.configure(name, Settings(features={name: options})).key

    assert configured("mfcc") == configured("mfcc", coefficients="13") != configured("mfcc", coefficients=20)
    for name, text in {"a": "one", "b": "one", "c": "two"}.items():
        (tmp_path / name).write_text(text)
    a, b, c = (configured("lyrics_emotions", lexicon=tmp_path / name) for name in "abc")
    assert a == b != c


def test_a_script_counts_all_that_it_imports_at_any_depth_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(code, "PACKAGE", tmp_path)
    texts = {
        "script.py": "from earmark.stages import read",
        "stages/__init__.py": "",
        "stages/read.py": "def read():\n    from earmark.deep import LIMIT",
        "stages/templates/page.html": "",
        "deep/__init__.py": "LIMIT = 1",
        "stages/train.py": "",
    }

    def digest_with(changed=""):
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + ("\nmore = 1" if name == changed else ""))
        code._read.cache_clear()
        code._own_file.cache_clear()
        return code.imports_digest(tmp_path / "script.py")

    assert [name for name in texts if digest_with(name) == digest_with()] == ["stages/train.py"]
    code._own_file.cache_clear()
