"""The order in which the bars are played: repeats, endings, da capo, dal segno, coda and fine."""

from collections import Counter

from agogic.errors import InputError
from agogic.files.musicxml.notation import WrittenBar

MOST_BARS = 100_000  # as played


def playing_order(bars: list[WrittenBar]) -> list[int]:
    """After a da capo or dal segno, repeats are not taken and the last ending is."""
    last_passes = _last_passes(bars)
    order: list[int] = []
    repeated, jumped = Counter[int](), set[int]()  # by the bar that has the sign
    index = opening = 0
    passes, is_final = 1, False
    while index < len(bars):
        bar = bars[index]
        follows_endings = index > 0 and bars[index - 1].ending and not bar.ending
        if (bar.opens_repeat or follows_endings) and index != opening:
            opening, passes = index, 1
        if bar.ending and (last_passes[index] if is_final else passes) not in bar.ending:
            index += 1
            continue
        order.append(index)
        if len(order) > MOST_BARS:
            raise InputError(f"its repeats make more than {MOST_BARS:,} bars; lower their counts")
        returns = 0 if not bar.times else len(bar.ending) if last_passes[index] > 1 else bar.times - 1
        if is_final and "fine" in bar.jumps:
            break
        if not is_final and repeated[index] < returns and passes < max(last_passes[index], bar.times):
            repeated[index] += 1
            index, passes = opening, passes + 1
        elif index not in jumped and (target := _jump(bars, index, is_final)) is not None:
            jumped.add(index)
            is_final = target <= index  # a coda's own repeats are taken
            index, opening, passes = target, target, 1
        else:
            index += 1
            if bar.times and not bar.ending:
                opening, passes = index, 1
            if is_final and index > max(jumped):  # new music, such as the trio after a minuet's return
                is_final = False
    return order


def _last_passes(bars: list[WrittenBar]) -> list[int]:
    """For each bar of a group of endings, the highest pass that the group names; 0 for other bars."""
    lasts: list[int] = []
    while len(lasts) < len(bars):
        start = stop = len(lasts)
        while stop < len(bars) and bars[stop].ending and not (stop > start and bars[stop].opens_repeat):
            stop += 1
        group = bars[start:stop]
        named = max((max(bar.ending) for bar in group), default=0)
        # A last ending that repeats is followed by one more, which often has no bracket.
        lasts += [named + bool(group and group[-1].times)] * max(len(group), 1)
    return lasts


def _jump(bars: list[WrittenBar], index: int, is_final: bool) -> int | None:
    jumps = bars[index].jumps
    if is_final and "tocoda" in jumps:
        return _find(bars, "coda", jumps["tocoda"], range(index + 1, len(bars)))
    if is_final and jumps.get("coda") == "":  # the first of two bare coda signs leads to the second
        return _find(bars, "coda", "", range(index + 1, len(bars)))
    if "dacapo" in jumps:
        return 0
    if "dalsegno" in jumps:
        return _find(bars, "segno", jumps["dalsegno"], range(index, -1, -1))
    return None


def _find(bars: list[WrittenBar], sign: str, name: str, among: range) -> int | None:
    found = [index for index in among if sign in bars[index].jumps]
    return min(found, key=lambda index: bars[index].jumps[sign] != name, default=None)
