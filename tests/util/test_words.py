import pytest

from whichtool.util.words import name_terms, name_words, terms, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t  re-send_it!", ["don", "t", "re", "send", "it"]),
        ("Ma\u0301laga Straße", ["málaga", "strasse"]),
        ("मौसम कैसा है।", ["मौसम", "कैसा", "है"]),
        ("查PDF・天气", ["查", "pdf", "天", "气"]),
    ],
)
def test_text_is_split_in_any_script(text, expected):
    assert words(text) == expected


def test_identifiers_are_split_in_any_script():
    assert name_words("getHTTPStatus_v2") == ["get", "http", "status", "v2"]
    assert name_words("получитьПогоду") == ["получить", "погоду"]


def test_terms_are_shared_by_forms_of_a_word():
    assert terms("Searching the repositories") == name_terms("searchRepository")
    assert set(terms("날씨")) < set(terms("날씨를 알려줘"))
    assert terms("查天气") == ["查天", "天气"]
