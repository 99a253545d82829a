import pytest

from tests.files.samples import LIMITS
from vicinal.errors import Invalid, Unreadable
from vicinal.files import read_table
from vicinal.schemas.reading import ReadOptions


def label_of(label, written_in, charset=None, **options):
    data = f"v,label\n1,{label}\n".encode(written_in)
    return read_table(data, ReadOptions(**options), LIMITS, charset=charset).table.labels.classes[0]


@pytest.mark.parametrize(
    ("label", "charset"),
    [("Жук", "windows-1251"), ("犬、猫", "Shift_JIS"), ("dog", "UTF-16LE"), ("犬", "ISO-2022-JP")],
)
def test_a_charset_is_honoured(label, charset):
    assert label_of(label, charset, charset) == label


@pytest.mark.parametrize("charset", ["utf-8", "ISO-8859-1", "us-ascii", "binary", "zlib", "idna"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_charset_that_is_named_by_habit_changes_nothing(charset, encoding):
    assert label_of("Müller €", encoding, charset) == "Müller €"


def test_what_wins_over_a_charset():
    assert label_of("Жук", "koi8-r", "windows-1251", encoding="koi8-r") == "Жук"
    assert label_of("Жук", "utf-16", "windows-1251") == "Жук"
    assert label_of("Жук", "utf-8", "windows-1251") == "Жук"


def test_text_that_is_not_in_its_charset_is_refused():
    with pytest.raises(Unreadable, match="not text in utf-8 or shift_jis"):
        label_of("café", "cp1252", "shift_jis")


def test_shift_jis_needs_naming_even_where_a_detector_is_installed():
    label = "これは、日本語で書かれた長い文章です。東京と大阪の天気は晴れでしょう。"
    with pytest.raises(Unreadable, match="encoding=shift_jis"):
        label_of(label, "shift_jis")
    assert label_of(label, "shift_jis", encoding="shift_jis") == label


@pytest.mark.parametrize("encoding", ["zlib", "punycode", "nonsense", "a\0"])
def test_only_a_character_set_is_an_encoding(encoding):
    with pytest.raises(Invalid, match="not a text encoding"):
        read_table(b"1,a\n", ReadOptions(encoding=encoding), LIMITS)
