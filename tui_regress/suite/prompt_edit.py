"""Write one model's prompt to the suite or its prompt file, and change nothing else."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from tui_regress.errors import UserError
from tui_regress.files.atomic import write_atomic
from tui_regress.files.checkout import file_to_send
from tui_regress.files.decoding import open_text
from tui_regress.suite.prompt_files import PromptSource, prompt_source
from tui_regress.suite.suite import Suite


@dataclass(frozen=True)
class Destination:
    """Where one template goes."""

    part: str
    text: str
    source: PromptSource
    copied_from: PromptSource | None
    """Where the model took it from until now, if that has to stay as it is."""
    others: list[str]
    """The models that keep that one, or else that get the new one too."""


def _same_place(suite: Suite, a: PromptSource, b: PromptSource) -> bool:
    if a.file and b.file and suite.folder:
        return (suite.folder / a.file).samefile(suite.folder / b.file)
    return a == b


def _file_beside(folder: Path, shared: str, name: str) -> str:
    """`prompts/system.md` becomes `prompts/system.new.md`, and no file is overwritten."""
    path, slug = Path(shared), re.sub(r"[^\w.]+", "-", name).strip("-.")[:60] or "candidate"
    endings = (slug if number == 1 else f"{slug}-{number}" for number in count(1))
    names = (path.with_name(f"{path.stem}.{ending}{path.suffix}") for ending in endings)
    return next(one for one in names if not (folder / one).exists()).as_posix()


def destinations(
    suite: Suite, name: str, templates: Mapping[str, str], baseline: str | None
) -> list[Destination]:
    """A template that other models share stays theirs, since a rollback needs the baseline's.

    Without a `baseline` of another name the change is to the prompt alone, and is made in place.
    """
    assert suite.folder is not None
    spec, found = suite.spec, []
    judge = (spec.judge or {}).get("model")
    names = dict.fromkeys([*filter(None, [baseline]), *(n for n in spec.models if n != judge)])
    for part, text in templates.items():
        source = prompt_source(spec, name, part)
        others = [
            other
            for other in names
            if other != name and _same_place(suite, source, prompt_source(spec, other, part))
        ]
        if others and baseline:
            file = source.file and _file_beside(suite.folder, source.file, name)
            own = PromptSource(("models", name, "prompt"), file)
            found.append(Destination(part, text, own, source, others))
        else:
            found.append(Destination(part, text, source, None, others))
    return found


@dataclass(frozen=True)
class _TextFile:
    path: Path
    text: str
    encoding: str

    @classmethod
    def read(cls, path: Path) -> "_TextFile":
        with open_text(path) as file:
            return cls(path, file.read(), file.encoding)

    def holding(self, template: str) -> "_TextFile":
        """With the file's own line ends, and a last one only if it had one or needs one."""
        ends_a_line = self.text.endswith("\n") or template.endswith("\n")
        newline = "\r\n" if "\r\n" in self.text else "\n"
        return replace(self, text=(template + "\n" * ends_a_line).replace("\n", newline))

    def setting(self, keys: tuple[str, ...], value: str) -> "_TextFile":
        from tui_regress.files.toml_text import with_value  # Reading a run needs no tomlkit.

        if (text := with_value(self.text, keys, value)) is None:
            raise UserError(f"{'.'.join(keys)} cannot be set here; edit it by hand", self.path)
        return replace(self, text=text)

    def encoded(self) -> bytes:
        try:
            return self.text.encode(self.encoding)
        except UnicodeEncodeError:
            cause = f"this file is {self.encoding}, which cannot hold the prompt; save it as UTF-8"
            raise UserError(cause, self.path) from None


def write_prompt(suite: Suite, name: str, places: list[Destination]) -> list[Path]:
    """Returns the files written. The suite goes last, so that it never names a missing file."""
    assert suite.path is not None
    folder, files = suite.path.parent, []
    settings = before = _TextFile.read(suite.path)
    if name not in suite.spec.models and any(place.copied_from for place in places):
        settings = settings.setting(("models", name, "id"), name)
    for place in places:
        table, file = place.source
        if file is None:
            settings = settings.setting((*table, place.part), place.text)
            continue
        pattern = file_to_send(folder, (place.copied_from or place.source).file or file)
        files.append(replace(_TextFile.read(pattern).holding(place.text), path=folder / file))
        if place.copied_from:
            settings = settings.setting((*table, f"{place.part}_file"), file)
    files += [settings] if settings != before else []
    for path, content in [(one.path, one.encoded()) for one in files]:
        write_atomic(path, content)
    return [one.path for one in files]
