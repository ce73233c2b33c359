"""What people type into an emoji search besides words, put into the words that an encoder knows."""

import re
import unicodedata

from lab.formats.emoji import from_code_points

# Those that the descriptions lack.
EMOTICONS = {
    **{"<3": "❤️", "</3": "💔", ":-)": "🙂", "(:": "🙂", "=)": "🙂", ":-(": "🙁", ";-)": "😉", ":-d": "😃"},
    **{":p": "😛", ":-p": "😛", ";p": "😜", ":/": "😕", ":-/": "😕", ":o": "😮", ":-o": "😮", ":'(": "😢"},
    **{":*": "😘", ":-*": "😘", ":|": "😐", ":-|": "😐", ">:(": "😠", "^_^": "😊", "-_-": "😑"},
}
_SYMBOL = re.compile("[©®\u203c-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]")
_HASHTAG = re.compile(r"(?<!\S)#([^\W\d]\w+)")


def in_words(text: str) -> str:
    """With names for emoji, emoticons, code points and other symbols, and with hashtags taken apart."""
    text = from_code_points(text) if text.upper().startswith("U+") else text
    text = re.sub(r"\S+", lambda word: EMOTICONS.get(word[0].lower(), word[0]), text)
    text = _HASHTAG.sub(lambda tag: re.sub("(?<=[a-z])(?=[A-Z])", " ", tag[1]), text)
    text = unicodedata.normalize("NFKC", with_emoji_named(text))  # as for full-width letters
    # Unicode's "rightwards arrow" is the emoji's "right arrow".
    return _SYMBOL.sub(lambda symbol: f" {unicodedata.name(symbol[0], '').lower().replace('wards', '')} ", text)


def with_emoji_named(text: str) -> str:
    if not _SYMBOL.search(text):  # the import takes a tenth of the command's time
        return text
    import emoji

    return emoji.replace_emoji(text, lambda _, entry: f" {entry['en'].strip(':').replace('_', ' ')} ")
