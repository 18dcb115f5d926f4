"""Mitsuba's scene language: includes, parameters, search paths and transforms."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from rayprint.errors import RayprintError
from rayprint.scenes.mesh_files import check_model_file

MAX_XML_BYTES = 50_000_000
"""With all that it includes."""
MAX_DEPTH = 32
_MAX_FILES = 1000
_MAX_PARAMETERS, _MAX_PARAMETER_LETTERS = 1000, 1000


def mistake(element: Element, message: str) -> RayprintError:
    return RayprintError(f"{element.get('place')}: <{element.tag}>: {message}")


class SceneFile:
    """A file's tree as `root`, with its includes and $parameters filled in. Each element knows its `place`."""

    def __init__(self, path: Path) -> None:
        self._folders, self._defaults = [path.parent], dict[str, str]()
        self._files = self._bytes = 0
        self.root = self._parse(path, ())
        if self.root.tag != "scene":
            raise RayprintError(f"{path}: This is not a Sionna or Mitsuba scene, which starts with <scene>.")

    def find(self, element: Element, name: str, *also_in: Path) -> Path:
        """The file that the element names: in a <path>, or beside the scene."""
        for folder in (*self._folders, *also_in):
            with suppress(OSError):
                if (path := folder / name.replace("\\", "/")).is_file():
                    return path
        raise mistake(element, f"There is no file {name[:200]!r}. Keep the scene's other files beside it.")

    def _parse(self, path: Path, includers: tuple[Path, ...]) -> Element:
        check_model_file(path, MAX_XML_BYTES)
        self._files, self._bytes = self._files + 1, self._bytes + path.stat().st_size
        if path.resolve() in includers or len(includers) > MAX_DEPTH:
            raise RayprintError(f"{path} includes itself, or lies over {MAX_DEPTH} includes deep. Remove the include.")
        if self._files > _MAX_FILES or self._bytes > MAX_XML_BYTES:
            raise RayprintError(f"{path}: The includes exceed {_MAX_FILES:,} files or {MAX_XML_BYTES // 10**6} MB.")
        builder, parser = TreeBuilder(), expat.ParserCreate()

        def refuse_entity(*_: Any) -> None:
            raise RayprintError(f"{path}:{parser.CurrentLineNumber}: XML entities are not allowed. Write them out.")

        def start(tag: str, given: dict[str, str]) -> None:
            values = {key: re.sub(r"\$(\w+)", self._parameter, text, count=16) for key, text in given.items()}
            element = builder.start(tag, values | {"place": f"{path}:{parser.CurrentLineNumber}"})
            if tag == "default":
                self._defaults.setdefault(given.get("name", ""), values.get("value", "")[:_MAX_PARAMETER_LETTERS])
            elif tag == "path":
                self._folders.insert(0, path.parent / values.get("value", ""))
            elif tag == "include":
                file = self.find(element, values.get("filename", ""), path.parent)
                root = self._parse(file, (*includers, path.resolve()))
                element.extend(root if root.tag == "scene" else [root])
            if len(self._defaults) + len(self._folders) > _MAX_PARAMETERS:
                raise mistake(element, f"There are over {_MAX_PARAMETERS:,} defaults and paths. Remove some.")

        parser.EntityDeclHandler, parser.StartElementHandler = refuse_entity, start
        parser.EndElementHandler = builder.end
        try:
            parser.Parse(path.read_bytes(), True)
        except RayprintError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise RayprintError(f"{path}: This is not whole XML in UTF-8 ({error}). Export it again.") from None
        return builder.close()

    def _parameter(self, match: re.Match[str]) -> str:
        """The longest name that fits counts, as in $room_walls.ply."""
        name = max(filter(match[1].startswith, self._defaults), key=len, default="")
        return self._defaults[name] + match[1].removeprefix(name) if name else match[0]


def setting(element: Element, name: str, default: str = "") -> str:
    return next((child.get("value", default) for child in element if child.get("name") == name), default)


def numbers(element: Element, text: str, *counts: int) -> NDArray[np.float64]:
    """`counts` says how many there may be."""
    with suppress(ValueError):
        values = np.array(text.replace(",", " ").split(), float)
        if len(values) in counts and (np.abs(values) < 1e12).all():
            return values
    wanted = "one plain number" if counts == (1,) else f"{' or '.join(map(str, counts))} plain numbers"
    raise mistake(element, f"{text[:60]!r} cannot be read. Give {wanted}.")


def to_world(shape: Element, outer: NDArray[np.float64]) -> NDArray[np.float64]:
    """The shape's steps, each acting on the result of those before it, and then `outer`."""
    matrix = outer
    for step in reversed(shape.findall("transform/*")):
        matrix = matrix @ _step(step)
        if not (np.abs(matrix) < 1e9).all():
            raise mistake(step, "This makes the shape absurdly large, or puts it absurdly far away. Correct it.")
    return matrix


def _step(step: Element) -> NDArray[np.float64]:
    from scipy.spatial.transform import Rotation

    def vector(fill: str) -> NDArray[np.float64]:
        return np.ones(3) * numbers(step, step.get("value") or " ".join(step.get(axis, fill) for axis in "xyz"), 1, 3)

    def direction(along: NDArray[np.float64]) -> NDArray[np.float64]:
        if not (length := np.linalg.norm(along)):
            raise mistake(step, "This has no direction. Give it an axis, or a target and an up that differ.")
        return along / length

    matrix = np.eye(4)
    match step.tag:
        case "translate":
            matrix[:3, 3] = vector("0")
        case "scale":
            matrix[:3, :3] *= vector("1")
        case "rotate":
            angle_deg = numbers(step, step.get("angle", ""), 1)
            turn = direction(vector("0")) * angle_deg if angle_deg else np.zeros(3)
            matrix[:3, :3] = Rotation.from_rotvec(turn, degrees=True).as_matrix()
        case "matrix":
            values = numbers(step, step.get("value", ""), 9, 16)
            side = 4 if len(values) == 16 else 3
            matrix[:3, :side] = values.reshape(side, side)[:3]
        case "lookat":
            origin, target, up = (numbers(step, step.get(key, ""), 3) for key in ("origin", "target", "up"))
            ahead = direction(target - origin)
            left = direction(np.cross(up, ahead))
            matrix[:3] = np.column_stack([left, np.cross(ahead, left), ahead, origin])
        case _:
            raise mistake(step, "A transform holds translate, scale, rotate, matrix and lookat. Remove this.")
    return matrix
