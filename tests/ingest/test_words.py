from hypothesis import given
from hypothesis import strategies as st

from streams.ingest.files.words import words_of


@given(st.text("ab\0é語 \t\n\x1c\x85\xa0\u3000") | st.text())
def test_lines_are_split_as_python_splits_them(text):
    words = words_of(text)
    assert list(words) == [tuple(line.split()) for line in text.split("\n")]
    assert len(set(words.pages)) == len(words.pages)


def test_a_text_of_nothing_but_short_distinct_words():
    letters = [chr(code) for code in range(33, 127)]
    for size in range(len(letters)):
        assert words_of(" ".join(letters[:size])).pages == letters[:size]
