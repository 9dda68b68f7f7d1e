"""Finding the items that a user names: labels, a text file of them, or image and sound files."""

import hashlib
import io
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

from PIL import Image

from bayes_infotuple._support.checks import name_some
from bayes_infotuple._support.files import existing_file
from bayes_infotuple._support.progress import tracked
from bayes_infotuple.data.labels import MAX_ITEMS, item_labels, natural_order, tidy
from bayes_infotuple.io.containers.text import Delimited, find_table, without_fence
from bayes_infotuple.io.decoding import Decoder, read_bytes
from bayes_infotuple.io.spelling import unguard_formula

MAX_STIMULUS_BYTES = 50 * 2**20
_IMAGE_FORMATS = ("PNG", "JPEG", "MPO", "GIF", "WEBP", "BMP", "AVIF")
_SOUND_SIGNATURES = {
    "audio/wav": rb"RIFF....WAVE",
    "audio/mpeg": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "audio/ogg": rb"OggS",
    "audio/flac": rb"fLaC",
    "audio/mp4": rb"....ftyp",
}
_SOUND_SUFFIXES = (".wav", ".mp3", ".ogg", ".oga", ".opus", ".flac", ".m4a")
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".ogv", ".mpg", ".mpeg")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_LABEL_COLUMNS = ("item", "items", "label", "labels", "name")
# Above a list's header: comments, Excel's sep=, or up to three lines of title and a blank one.
_TITLE = re.compile(
    rf"""(?i)\A\s*(?:(?:#|sep=).*\n|(?:.*\n){{1,3}}[",;\s]*\n)?(?:#.*\n)*"""
    rf"""(?=(?:.*[,;])?"?(?:{"|".join(_LABEL_COLUMNS)})"?\s*[,;\n])"""
)


class Stimulus(NamedTuple):
    """An item. Only its label is set if it is text."""

    label: str
    media_type: str | None = None
    sha256: str | None = None
    file: str | None = None
    folder: Path | None = None


def find_stimuli(source: Any, progressbar: bool, *, strict: bool = False) -> list[Stimulus]:
    """Unusable files are left out with a warning. If ``strict``, unusable media are an error."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if not path.exists():
            raise FileNotFoundError(
                f"{path} does not exist; items must be a list of labels, a text file of them, or "
                "a folder of images or sounds"
            )
        if not path.is_dir():
            return _from_labels(listed_labels(path))
        files = [(path, name) for name in natural_order(_walk(path))]
        return _from_files(files, progressbar, strict)
    entries = list(source) if isinstance(source, Iterable) else source
    if isinstance(entries, list) and entries and all(isinstance(x, Path) for x in entries):
        return _from_files([(path.parent, path.name) for path in entries], progressbar, strict)
    return _from_labels(entries)


def bitmaps_of(items: Sequence[str], folder: Path, progressbar: bool) -> dict[str, Path]:
    """The image of each item that has one: by a study's label, or by the file's own name."""
    found = {
        name: each.folder / each.file
        for each in find_stimuli(folder, progressbar)
        if each.folder and each.file and re.fullmatch(r"image/\w+", each.media_type or "")
        for name in (tidy(each.file), each.label)
    }
    if not (matched := {item: found[tidy(item)] for item in items if tidy(item) in found}):
        raise ValueError(f"{folder} has no bitmap named after an item: {name_some(items)}")
    return matched


def _from_labels(entries: Any) -> list[Stimulus]:
    labels = item_labels(entries)
    if labels and all(map(_names_a_stimulus, labels)):
        warnings.warn(
            f"raters will see the text {labels[0]!r}, and not that file; to show files, pass "
            "their folder as the items, or a list of pathlib.Path",
            stacklevel=4,
        )
    return [Stimulus(label) for label in labels]


def _names_a_stimulus(label: str) -> bool:
    suffix = PurePosixPath(label).suffix.casefold()
    return suffix in _SOUND_SUFFIXES or suffix[1:].upper() in (*_IMAGE_FORMATS, "JPG", "SVG")


def names_media(name: str) -> bool:
    return _names_a_stimulus(name) or PurePosixPath(name).suffix.casefold() in _VIDEO_SUFFIXES


def labels_meant(name: str) -> list[str]:
    """The name itself, and if it is a file's, the labels that the file could have been given."""
    stem = name.rpartition(".")[0]
    return [tidy(x) for x in (name, *(endings(name) + endings(stem) if names_media(name) else ()))]


def endings(name: str) -> list[str]:
    """``a/b/c`` gives itself, ``b/c`` and ``c``."""
    parts = name.replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def read_text(path: Path) -> str:
    return Decoder().text(read_bytes(existing_file(path)), str(path))


def listed_labels(path: Path) -> list[str]:
    text = without_fence(read_text(path))
    if path.suffix.casefold() != ".csv":
        return [tidy(line) for line in text.splitlines() if line.strip()]
    text = _TITLE.sub("", text, count=1)
    table = find_table(text.encode(), str(path), _label_places)
    table = (
        table
        if table and table.header_line == 1 and table.delimiter != " "
        else Delimited(str(path), text.encode(), ",", 1)
    )
    rows = [row for _, row in table.rows() if "".join(row).strip()]
    if rows and (places := _label_places(rows[0])):
        rows = [row[places[0] : places[0] + 1] or [""] for row in rows[1:]]
    if any("".join(row[1:]).strip() for row in rows):
        raise ValueError(f"{path} has several columns; name the one that has the labels item")
    return [tidy(unguard_formula(row[0])) for row in rows]


def _label_places(header: list[str]) -> list[int]:
    return [
        n for name in _LABEL_COLUMNS for n, x in enumerate(header) if tidy(x).casefold() == name
    ]


def _walk(folder: Path) -> Iterator[str]:
    def is_visible(name: str) -> bool:
        return not name.startswith(".") and name.casefold() not in _SYSTEM_FILES

    def warn(error: OSError) -> None:
        warnings.warn(f"left out {error.filename}: {error.strerror}", stacklevel=2)

    count = 0
    for parent, folders, files in os.walk(folder, onerror=warn):
        folders[:] = filter(is_visible, folders)
        for name in filter(is_visible, files):
            if (count := count + 1) > MAX_ITEMS:
                raise ValueError(f"{folder} holds more than {MAX_ITEMS:,} files, the limit")
            yield Path(parent, name).relative_to(folder).as_posix()


def _from_files(files: list[tuple[Path, str]], progressbar: bool, strict: bool) -> list[Stimulus]:
    found, faults, is_fatal = [], [], False
    for folder, name in tracked(files, "Checking the files", len(files), progressbar):
        try:
            stem = tidy(str(PurePosixPath(name).with_suffix("")))
            stem.encode()  # A name in an unknown encoding cannot be stored.
            found.append(Stimulus(stem, *examine(folder / name), name, folder.resolve()))
        except (OSError, ValueError) as error:
            faults.append(f"{name!r}: {getattr(error, 'strerror', None) or error}")
            is_fatal |= strict and names_media(name)
    listed = "".join(f"\n  {fault}" for fault in faults)
    if not found:
        raise ValueError(f"found no image or sound that a browser can show{listed}")
    if is_fatal:
        raise ValueError(f"these files cannot be used; mend or remove them:{listed}")
    if faults:
        warnings.warn(f"these files cannot be used, and were left out:{listed}", stacklevel=4)
    uses = Counter(item.label for item in found)
    return [x._replace(label=tidy(x.file or "")) if uses[x.label] > 1 else x for x in found]


def examine(path: Path) -> tuple[str, str]:
    """The media type and the checksum."""
    if not path.is_file():
        raise ValueError("it is missing, or not an ordinary file")
    if path.suffix.casefold() in _VIDEO_SUFFIXES:
        raise ValueError("it is a video, and only images and sounds can be items")
    if path.stat().st_size > MAX_STIMULUS_BYTES:
        raise ValueError(f"it is above the limit of {MAX_STIMULUS_BYTES // 2**20} MB")
    content, suffix = path.read_bytes(), path.suffix.casefold()
    kind = _sound_type if suffix in _SOUND_SUFFIXES else _svg_type if suffix == ".svg" else _bitmap
    return kind(content), hashlib.sha256(content).hexdigest()


def _sound_type(content: bytes) -> str:
    for media_type, signature in _SOUND_SIGNATURES.items():
        # The smallest header, a WAV file's, has 44 bytes.
        if re.match(signature, content, re.DOTALL) and len(content) > 44:
            return media_type
    raise ValueError("it is not a readable sound")


def _svg_type(content: bytes) -> str:
    with suppress(ElementTree.ParseError):
        if ElementTree.fromstring(content).tag == "{http://www.w3.org/2000/svg}svg":
            return "image/svg+xml"
    raise ValueError("it is not a readable SVG image")


def _bitmap(content: bytes) -> str:
    try:
        with Image.open(io.BytesIO(content)) as image:
            name = image.format or ""
            image.draft(None, (64, 64))
            image.load()
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise ValueError("it is not a readable image or sound") from error
    if name not in _IMAGE_FORMATS:
        raise ValueError(f"browsers cannot show {name}; convert it to PNG or JPEG")
    return "image/jpeg" if name == "MPO" else f"image/{name.lower()}"
