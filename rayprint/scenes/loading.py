"""Scene files: finding, reading and writing them."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from rayprint.errors import RayprintError, suggest
from rayprint.files import PathLike, write_text
from rayprint.scenes.fields import Location, MistakesAt
from rayprint.scenes.recipe import Recipe
from rayprint.scenes.schema import FORMAT_VERSION, Scene
from rayprint.scenes.yaml_lines import Document

MAX_FILE_BYTES = 100_000_000
_MOST_MISTAKES_SHOWN = 10
_BUNDLED = Path(__file__).parent / "bundled"

SceneLike = Scene | PathLike
_Model = TypeVar("_Model", Scene, Recipe)


def bundled_scenes() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.yaml"))


def load_scene(source: SceneLike) -> Scene:
    """Read and check a scene file, or a bundled scene by name. A `Scene` is returned as it is.

    Raises `RayprintError` with the file, line and remedy of each mistake.
    """
    if isinstance(source, Scene):
        return source
    return _scene_of(*_read(source))


def load_recipe(source: SceneLike | Recipe) -> Recipe:
    """A file with `measurement`, `sampling` or both; or both sections of a whole scene, defaults included."""
    if isinstance(source, Scene | Recipe):
        return Recipe.model_validate(source)
    path, document = _read(source)
    if {key.lower() for key in document.data} & (Scene.model_fields.keys() - Recipe.model_fields.keys()):
        return Recipe.model_validate(_scene_of(path, document))
    return _validate(Recipe, document.data, document.place_of)


def scene_from_dict(data: dict[str, Any], source: str = "scene") -> Scene:
    """Check what a scene file would hold, with the same messages as `load_scene`."""
    return _validate(Scene, data, lambda _: source)


def recipe_from_dict(data: dict[str, Any], source: str) -> Recipe:
    return _validate(Recipe, data, lambda _: source)


def changed_scene(scene: Scene, changes: Mapping[str, object], source: str | None = None) -> Scene:
    """The scene with these keys replaced, checked as a scene file would be."""
    if not changes:
        return scene
    kept = {key: getattr(scene, key) for key in scene.model_fields_set}
    return scene_from_dict({**kept, **changes}, source or scene.name)


def scene_to_yaml(scene: Scene, folder: Path | None = None, *, comment: str = "") -> str:
    """The scene as a scene file in `folder`, with `comment` at its top. Keys that were never set are left out."""
    context = {"folder": folder} if folder else None
    data = {"format_version": FORMAT_VERSION} | scene.model_dump(
        mode="json", exclude_unset=True, exclude_none=True, context=context
    )
    header = "".join(f"# {re.sub(r'[^ -~¡-퟿]', ' ', line)}\n" for line in comment.splitlines())
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return header + yaml.dump(
        data, Dumper=dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120
    )


def save_scene(scene: Scene, path: PathLike, *, comment: str = "") -> None:
    """Write a scene file, with `comment` at its top."""
    write_text(path, scene_to_yaml(scene, Path(path).parent, comment=comment))


def _read(source: PathLike) -> tuple[Path, Document]:
    path = Path(source)
    if not path.is_file():
        if str(source) not in bundled_scenes():
            nearby = [*bundled_scenes(), *map(str, path.parent.glob("*.y*ml"))]
            raise RayprintError(f"{source} is neither a file nor a bundled scene. {suggest(str(source), nearby)}")
        path = _BUNDLED / f"{source}.yaml"
    if path.stat().st_size > MAX_FILE_BYTES:
        raise RayprintError(f"{source} is larger than {MAX_FILE_BYTES // 10**6} MB, the limit for a scene file.")
    document = Document(path.read_bytes(), str(source))
    if not isinstance(document.data, dict):
        raise RayprintError(f"{source}:1: This is not a scene. A scene has keys such as frequency_ghz and storeys.")
    return path, document


def _scene_of(path: Path, document: Document) -> Scene:
    name = {} if "name" in map(str.lower, document.data) else {"name": path.stem}
    return _validate(Scene, name | document.data, document.place_of, folder=path.parent)


def _validate(
    kind: type[_Model], data: dict[str, Any], locate: Callable[[Location], str], folder: Path | None = None
) -> _Model:
    try:
        return kind.model_validate(data, context={"folder": folder} if folder else None)
    except ValidationError as error:
        mistakes = list(dict.fromkeys(_mistakes(error)))
        lines = [f"{locate(place)}: {_dotted(place)}{message}" for place, message in mistakes[:_MOST_MISTAKES_SHOWN]]
        if len(mistakes) > len(lines):
            lines.append(f"… and {len(mistakes) - len(lines)} more.")
        raise RayprintError("\n".join(lines)) from None


def _dotted(place: Location) -> str:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
    return f"{path}: " if path else ""


def _mistakes(error: ValidationError) -> Iterator[tuple[Location, str]]:
    for detail in error.errors(include_url=False):
        place, kind, given, context = detail["loc"], detail["type"], detail["input"], detail.get("ctx", {})
        if isinstance(cause := context.get("error"), MistakesAt):
            yield from (((*place, *below), message) for below, message in cause.mistakes)
        elif cause is not None:
            yield place, str(cause)
        elif kind == "missing" and isinstance(place[-1], int):
            yield place[:-1], f"This needs more than {len(given)} values. A point is [x, y] or [x, y, z]."
        elif kind == "missing":
            yield place[:-1], f"The key '{place[-1]}' is missing. Add it."
        elif kind == "too_short" and given:
            continue  # The list lost its items to mistakes that are reported already.
        elif kind == "too_long":
            yield place, f"This has {len(given):,} values. Give at most {context['max_length']:,}."
        elif kind == "literal_error":
            yield place, f"Unknown value '{given}'. " + suggest(str(given), re.findall(r"'(.*?)'", context["expected"]))
        elif kind == "tuple_type":
            yield place, "This must be a list: values in [brackets], or one to a line after '- '."
        elif kind in ("model_type", "dict_type"):
            yield place, "This must have keys and values, as in {key: value}."
        elif kind == "float_parsing":
            yield place, f"'{given}' is not a number. Write it with a decimal point and without a unit."
        else:
            yield place, detail["msg"].replace("Input", "This") + (f", not {given}." if isinstance(given, str) else ".")
