import pytest

from panguan.matching.word_file_parser import parse_words


@pytest.mark.parametrize(
    "text",
    [
        "赌博\nfree money\nc#",
        "\ufeff赌博\r\n\r\n  free money \r\nc#\r\n赌博\r\n",
        "赌博\rfree money\rc#",
        "# 说明, 不是词\n赌博,free money,c#,,",
        "赌博，free money、c#；",
        "赌博|free money|c#  # 备注, 不是词",
        "```csv\n赌博,free\xa0money,c#\n```",
        "赌博;free money\tc#\u3000",
        'sep=;\n"赌博";"free money"; "c#"',
        "赌博\u200b\n\ufefffree money\nc#",
    ],
)
def test_common_file_formats_give_the_same_words(text):
    assert parse_words(text) == ["赌博", "free money", "c#"]


def test_quotes_keep_delimiters_and_hashes_in_a_word():
    words = parse_words('"一夜暴富，不是梦","say ""hi"""\n"#1"\n5" disk')
    assert words == ["一夜暴富，不是梦", 'say "hi"', "#1", '5" disk']


def test_spaces_split_a_list_of_chinese_words_but_not_a_phrase():
    assert parse_words("赌博 诈骗 刷单\u3000返利\n代开 发票") == ["赌博", "诈骗", "刷单", "返利", "代开 发票"]


def test_unclosed_quote_does_not_merge_words():
    assert parse_words('"赌博,诈骗\n刷单') == ['"赌博', "诈骗", "刷单"]
