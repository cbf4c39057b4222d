"""Chinese language data: character tables, pinyin, numerals and a word language model."""
