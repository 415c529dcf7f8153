"""What a page is made of, and how it asks the reader. Nothing here knows of Streamlit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

import altair as alt

from noisebench.reporting.paper import Style
from noisebench.reporting.rendering import Table

ALL = "all"  # the answer that picks no single severity, task or corruption


@dataclass(frozen=True)
class Heading:
    title: str
    text: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Note:
    text: str
    command: str = ""
    title: str = ""  # stands before the text, and leads to `link`
    link: str = ""


@dataclass(frozen=True)
class Source:
    """Text to copy into a file."""

    text: str


@dataclass(frozen=True)
class Figure:
    name: str  # of its file in a report
    title: str
    chart: alt.TopLevelMixin
    caption: str = ""
    # Web pages show this in its place, since a table keeps its names in view as it scrolls.
    listing: "Listing | None" = None


@dataclass(frozen=True)
class Listing:
    """A table, with the colours of its methods."""

    table: Table
    colours: Mapping[str, str] = field(default_factory=dict)  # by label
    folded: bool = False
    leading: tuple[str, ...] = ()  # headers that follow the names, where a narrow screen shows them


@dataclass(frozen=True)
class Card:
    title: str
    link: str
    colour: str
    text: str
    facts: Mapping[str, str]
    pictures: Mapping[str, Sequence[str]]  # by caption, as data addresses


# The figures of a tuple stand side by side.
Block = Heading | Note | Source | Listing | tuple[Figure, ...] | list[Card]
Blocks = Iterator[Block]


class Controls:
    """Answers a page's questions from `chosen`, and otherwise with their defaults. `style`
    gives the names that charts print."""

    def __init__(self, chosen: dict[str, list[str]], style: Style | None = None) -> None:
        self.chosen, self.style = chosen, style or Style()

    def one(self, key: str, label: str, options: Mapping[str, str], default: str = "") -> str:
        """A key of `options`, whose values are what the reader sees."""
        wanted = (*self.chosen.get(key, ()), default, *options)
        return next(each for each in wanted if each in options)

    def each(
        self, key: str, label: str, options: Mapping[str, str], default: str = ""
    ) -> list[str]:
        """Return the options to show in turn: one, where the reader can pick another."""
        return [self.one(key, label, options, default)]

    def some(self, key: str, label: str, options: Sequence[str], empty: str = "all") -> list[str]:
        """Those of `options` that are chosen. `empty` says what none stands for."""
        return [each for each in dict.fromkeys(self.chosen.get(key, ())) if each in options]


def link(page: str, **choices: str) -> str:
    """Return the address of a page in the dashboard. The report turns it into a file's."""
    return f"{page}?{urlencode(choices)}"


def as_is(options: Iterable[object]) -> dict[str, str]:
    return {str(each): str(each) for each in options}
