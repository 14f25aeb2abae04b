"""From the bytes of a .musicxml, .xml or .mxl file to the root of a partwise score."""

import io
import math
import zipfile
import zlib
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, iterparse

from agogic.errors import InputError, quote

LARGEST_SCORE_BYTES = 100_000_000  # once unpacked. A piano sonata's movement has about 2 MB
REMEDY = "export it again as MusicXML"


def parse_document(data: bytes) -> Element:
    root = _parse(_unpack(data) if data.startswith(b"PK") else data)
    if root.tag == "score-timewise":
        return _partwise(root)
    if root.tag != "score-partwise":
        raise InputError(f"not a MusicXML score, since it opens with {quote(root.tag)}; {REMEDY}")
    return root


def opens_as_score(path: Path) -> bool:
    """Reads only as far as the first element. A file that cannot be opened may be a score."""
    try:
        with path.open("rb") as file:
            return next(iterparse(file, ["start"]))[1].tag in ("score-partwise", "score-timewise")
    except (ParseError, ValueError, LookupError):
        return False
    except OSError:
        return True


def number(text: str | None) -> float | None:
    """None for anything but a finite number."""
    try:
        value = float(text or "")
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _parse(data: bytes) -> Element:
    if len(data) > LARGEST_SCORE_BYTES:
        raise InputError(f"larger than {LARGEST_SCORE_BYTES // 10**6} MB; export each movement by itself")
    if not data:
        raise InputError(f"the file is empty; {REMEDY}")
    try:
        return fromstring(data)  # expat fetches no external entity, and limits the growth of the others
    except (ParseError, ValueError, LookupError) as error:  # the last two are for an unknown encoding
        raise InputError(f"not well-formed XML ({error}); {REMEDY}") from None


def _unpack(data: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:

            def read(name: str) -> bytes:
                with archive.open(name) as member:
                    return member.read(LARGEST_SCORE_BYTES + 1)

            score = _parse(read("META-INF/container.xml")).find(".//{*}rootfile")
            return read("" if score is None else score.get("full-path", ""))
    except KeyError:
        raise InputError(f"a zip archive that names no score; unpack it, or {REMEDY}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"the archive cannot be unpacked ({error}); {REMEDY}") from None


def _partwise(timewise: Element) -> Element:
    root = Element("score-partwise")
    root.extend(child for child in timewise if child.tag != "measure")
    parts: dict[str, Element] = {}
    for measure in timewise.iterfind("measure"):
        for part in measure.iterfind("part"):
            if (name := part.get("id", "")) not in parts:
                parts[name] = SubElement(root, "part", id=name)
            SubElement(parts[name], "measure", measure.attrib).extend(part)
    return root
