"""What the letters and words above and below a staff mean, in Italian, German, French and English."""

import re
import unicodedata

from agogic.files.musicxml.notation import Sign, SignKind

_DYNAMIC = re.compile(r"(?P<stress>[sr]f+z?|f+z|f+(?=p))?(?P<level>p+|f+|mp|mf)?")
_LOUDEST_STEPS = 4.5  # ffff
_QUALIFIERS = frozenset({"piu", "meno", "sempre", "subito", "sub", "molto", "poco", "e", "ma", "dolce"})

# Beats a minute, in the middle of the range that metronomes print.
_TEMPO_WORDS = {
    "grave": 40,
    "largo|breit": 48,
    "lento|lent|langsam|slow|slowly": 54,
    "larghetto": 62,
    "adagio|ballad": 66,
    "adagietto": 72,
    "andante|gehend": 84,
    "andantino|maestoso": 92,
    "moderato|modere|massig|moderate|moderately|medium": 108,
    "allegretto|menuetto|minuetto|minuet|menuet|bewegt": 116,
    "allegro|schnell|rasch|lebhaft|vite|fast|lively": 132,
    "vivace|vivo|vif": 156,
    "presto": 180,
    "prestissimo|vivacissimo": 200,
}
_FASTER = "mosso|moto|allegro|vivo|vivace|presto|animato|vite|anime"
_SLOWER = "lento|adagio|largo|lent"
_SLOWING = r"rit|(ritar|riten|rall|slent|allarg|smorz|(?<!sans )ralenti)\w*|calando|cedez|retenu"
_TEMPO_STEP = 1.15
# Of each group, only the row that matches earliest in the text counts.
_PHRASES: list[list[tuple[str, SignKind, float]]] = [
    [
        (r"decres\w*|dim|dimin\w*|smorz\w*|morendo|calando|perdend\w*", "hairpin", -1),
        (r"cres|cresc\w*", "hairpin", 1),
    ],
    [
        (r"tempo (i|1|1o|io|primo)|(erstes|1er|premier) (tempo|mouvement|mouvt)", "tempo primo", 1),
        (r"(a|in|im) tempo|au mouv\w*|^tempo$", "a tempo", 1),
        (r"doppio movimento", "tempo step", 2),
        (rf"(piu|plus) ({_FASTER})|meno ({_SLOWER})|schneller|bewegter|faster", "tempo step", _TEMPO_STEP),
        (rf"(meno|moins) ({_FASTER})|(piu|plus) ({_SLOWER})|langsamer|slower", "tempo step", 1 / _TEMPO_STEP),
        *((words, "tempo word", beats) for words, beats in _TEMPO_WORDS.items()),
    ],
    [
        (_SLOWING, "tempo change", -1),
        (r"accel\w*|string(?=\.)|stringendo|stretto|affrett\w*|pressez|serrez", "tempo change", 1),
    ],
    [(r"^ten\b|tenuto", "tenuto", 1)],
    [(r"rinf\w*", "sforzando", 1)],
    [(r"tre corde|tutte le corde", "soft", 0), (r"una corda", "soft", 1)],
    [(r"pizz|pizzicato", "pizzicato", 1), (r"arco", "pizzicato", 0)],
]
_PATTERNS = [
    [(re.compile(rf"\b(?:{words})\b"), kind, value) for words, kind, value in rows] for rows in _PHRASES
]
_METRONOME = re.compile(
    r"(?:(?<!\w)([^\s.]) ?([.\uecb7\ue1e7])? ?)?= *(?:ca?\.? *|circa *)?(\d{2,3}(?:\.\d+)?)"
)
# Half and eighth notes, as Unicode, SMuFL and the letters of older music fonts have them.
_BEAT_SYMBOLS = dict.fromkeys("\U0001d157\ueca3\ue1d3h", 2.0) | dict.fromkeys("\u266a\ueca7\ue1d7e", 0.5)
_JUMPS = {
    "dacapo": re.compile(r"\bd\. ?c\b|\bda capo\b"),
    "dalsegno": re.compile(r"\bd\. ?s\b|\bdal segno\b"),
    "tocoda": re.compile(r"^(to|al) coda\b"),
    "fine": re.compile(r"^fine\.?$"),
}


def read_dynamic(letters: str) -> list[Sign]:
    """For "mf", "sfz", "fp" and their like; nothing for other text."""
    if not (match := _DYNAMIC.fullmatch(letters)):
        return []
    signs = [Sign("sforzando")] if match["stress"] else []
    if level := match["level"]:
        steps = 0.5 if level[0] == "m" else min(len(level) + 0.5, _LOUDEST_STEPS)
        signs.append(Sign("dynamic", steps if level[-1] == "f" else -steps))
    return signs


def read_words(text: str) -> list[Sign]:
    text = _plain(text)
    signs = []
    for rows in _PATTERNS:
        found = [(match.start(), kind, value) for words, kind, value in rows if (match := words.search(text))]
        if found:
            signs.append(Sign(*min(found, key=lambda each: each[0])[1:]))
    if text.startswith(("attacca", "segue")):  # which name the tempo of the next movement
        signs = []
    if mark := _METRONOME.search(text):
        signs.append(
            Sign("metronome", float(mark[3]) * _BEAT_SYMBOLS.get(mark[1], 1) * (1.5 if mark[2] else 1))
        )
    first = next((word for word in re.findall(r"[\w.]+", text) if word not in _QUALIFIERS), "")
    return signs + read_dynamic(first)


def read_jumps(text: str) -> list[str]:
    """The names of the attributes of <sound> that would say the same."""
    return [name for name, words in _JUMPS.items() if words.search(_plain(text))]


def _plain(text: str) -> str:
    """In lower case, without accents, and with single spaces."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join("".join(each for each in letters if not unicodedata.combining(each)).split())
