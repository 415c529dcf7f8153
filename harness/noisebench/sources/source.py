"""The text of a user's Python file and of its local imports, and the id that it has."""

import sys
import traceback
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from noisebench.errors import UserError
from noisebench.hashing import digest

NAMESPACE = "_noisebench_source_"

# A plugin called random.py must not take the library away from its neighbours.
_NEVER_LOCAL = sys.stdlib_module_names | {"noisebench", "numpy", "torch"}


class SourceError(UserError):
    """A fault at a known place in a user's code."""

    def __init__(self, file: Path, line: int | None, cause: str) -> None:
        super().__init__(f"{file}{f', line {line}' if line else ''}: {cause}")
        self.file, self.line, self.cause = file, line, cause


@dataclass(frozen=True)
class Source:
    """The text of a file and of all its local imports, by their paths under `root`."""

    root: Path
    entry: str
    texts: dict[str, str]
    alias: str | None  # the folder's name, if imports use it, as in `from plugins import helper`

    @cached_property
    def id(self) -> str:
        imported = {path: text for path, text in self.texts.items() if path != self.entry}
        return digest(self.texts[self.entry], imported)

    @cached_property
    def namespace(self) -> str:
        """The package that holds these modules once they are loaded."""
        return NAMESPACE + digest(str(self.root), self.entry, self.id)

    def blame(self, error: BaseException) -> SourceError:
        """`error`, placed at the last line of this source that it passed through."""
        files = {str(self.root / path) for path in self.texts}
        places = [
            (frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename in files
        ]
        if isinstance(error, SyntaxError) and error.filename in files:
            return syntax_error(Path(error.filename), error)
        file, line = places[-1] if places else (self.root / self.entry, None)
        if isinstance(error, SystemExit):
            cause = 'it exits when imported. Put that under `if __name__ == "__main__":`.'
        elif isinstance(error, UserError):
            cause = str(error)
        else:
            cause = f"{type(error).__name__}: {error}".replace(f"{self.namespace}.", "")
        return SourceError(Path(file), line, cause.replace(self.namespace, self.root.name))


def syntax_error(file: Path, error: SyntaxError) -> SourceError:
    return SourceError(file, error.lineno, f"{type(error).__name__}: {error.msg}")


def may_be_local(top: str, importer: str) -> bool:
    # In timm.py, `import timm` means the library.
    return top not in _NEVER_LOCAL and importer != f"{top}.py"


def module_parts(path: str) -> list[str]:
    parts = [part.replace(".", "_") for part in PurePosixPath(path).with_suffix("").parts]
    return parts[:-1] if parts[-1] == "__init__" else parts
