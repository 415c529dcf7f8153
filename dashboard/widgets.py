"""A page's questions as Streamlit widgets. The address alone holds the answers, so Back works."""

from collections.abc import Mapping, Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.blocks import Controls

# These say what a page is about. A link must go on meaning it when another becomes the default.
_SUBJECTS = ("benchmark", "suite", "name")
_SHARED = ("benchmark", "by", "against", "method")


class Widgets(Controls):
    def __init__(self) -> None:
        super().__init__({key: st.query_params.get_all(key) for key in st.query_params})
        self.address = dict(self.chosen)  # without what no longer applies
        self.refused: list[str] = []
        self._row: DeltaGenerator | None = None

    @property
    def row(self) -> DeltaGenerator:
        if self._row is None:
            self._row = st.container(horizontal=True)
        return self._row

    def end_row(self) -> None:
        """Later questions stand lower on the page, above what they change."""
        self._row = None

    @property
    def shared(self) -> dict[str, list[str]]:
        """The answers that a link to another page carries."""
        return {key: self.address[key] for key in _SHARED if self.address.get(key)}

    def one(self, key: str, label: str, options: Mapping[str, str], default: str = "") -> str:
        answer = super().one(key, label, options, default)
        self._check(key, label, options, f" This is {options[answer]}.")
        if key in _SUBJECTS:
            self.address[key] = [answer]
        if len(options) > 1 or key in _SUBJECTS:
            st.session_state[key] = answer
            letters = max(len(label) - 5, *map(len, options.values()))
            self.row.selectbox(
                label,
                list(options),
                format_func=options.__getitem__,
                key=key,
                on_change=self._go,
                args=(key,),
                width=min(max(7 * letters + 60, 130), 340),
            )
        return answer

    def some(self, key: str, label: str, options: Sequence[str], empty: str = "all") -> list[str]:
        answer = st.session_state[key] = super().some(key, label, options)
        self._check(key, label, dict.fromkeys(options), "")
        self.row.multiselect(
            label,
            options,
            placeholder=empty,
            key=key,
            on_change=self._go,
            args=(key,),
            width=340 if answer else 170,
        )
        return answer

    def _check(self, key: str, label: str, options: Mapping[str, object], instead: str) -> None:
        asked = self.chosen.get(key, [])
        self.address[key] = [each for each in asked if each in options]
        if absent := [f"'{each}'" for each in asked if each not in options]:
            self.refused.append(f"{label}: there is no {' or '.join(absent)} here.{instead}")

    def _go(self, key: str) -> None:
        """Add one entry to the browser's history. Another subject starts from its own defaults."""
        answer = st.session_state[key]
        kept = {} if key in _SUBJECTS else self.address
        address = kept | {key: [answer] if isinstance(answer, str) else answer}
        st.query_params.from_dict({name: each for name, each in address.items() if each})
