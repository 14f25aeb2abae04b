"""What a new model says of its data: where it came from, whom to credit, and the licence that follows."""

from dataclasses import dataclass

from agogic.predictive.manifest import UNKNOWN, About
from agogic.training.corpora.reading import Corpus


@dataclass(frozen=True)
class CardText:
    """What the trainer gives. A credit and a licence are those of the files that were not recognised."""

    command: str
    description: str | None = None
    credit: str | None = None
    licence: str | None = None


def about_model(corpus: Corpus, given: CardText, base: About | None) -> About:
    """No licence is ever dropped: neither a recognised corpus's, nor that of the model it was made from."""
    data = [f"{_count(corpus)}, from {' and '.join(each.data for each in corpus.sources)}"]
    credits = [each.credit for each in corpus.sources]
    licences = [each.licence for each in corpus.sources]
    credits, licences = _with_given(credits, given.credit), _with_given(licences, given.licence)
    commands = [given.command]
    if base:
        data, commands = [base.data, *data], [base.command, *commands]
        credits = [base.credit, *(each for each in credits if each not in base.credit)]
        licences = [*(base.licence or UNKNOWN).split(" and "), *licences]
    return About(
        description=given.description or "",
        data=_joined("; then ", data),
        credit=_joined("; ", credits),
        licence=_joined(" and ", licences),
        command=_joined("\n", commands),
        figures_method="Not measured. Run `agogic evaluate` on other takes by the same player.",
    )


def _with_given(known: list[str], given: str | None) -> list[str]:
    return [*(each for each in known if each != UNKNOWN), given] if given else known


def _joined(separator: str, parts: list[str]) -> str:
    return separator.join(dict.fromkeys(filter(None, parts)))


def _count(corpus: Corpus) -> str:
    pieces = corpus.pieces
    performances = sum(len(piece.performances) for piece in pieces if piece.source == "aligned")
    works = len({piece.name for piece in pieces})
    if corpus.takes:
        others = {piece.name for piece in pieces[: corpus.whole]}
        return f"Random samples of {len(others) + len(corpus.takes)} recordings"
    if performances:
        return f"{_counted(performances, 'performance')} of {_counted(works, 'score')}"
    return _counted(works, "recording")


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
