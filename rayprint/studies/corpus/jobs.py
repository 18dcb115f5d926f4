"""Which buildings a corpus holds, and everything that decides each one's dataset."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from rayprint.errors import RayprintError
from rayprint.files import safe_name
from rayprint.scenes.generator import kind_for_seed
from rayprint.scenes.loading import SceneLike, load_scene
from rayprint.scenes.recipe import Recipe
from rayprint.scenes.schema import Scene

MAX_BUILDINGS = 100_000
MAX_SEED = 2**31 - 1
_SEEDS_OF_A_CORPUS = 1_000_000


class Settings(BaseModel, frozen=True):
    """What all buildings of a corpus share. The names are those of `rayprint.corpus`."""

    rayprint_version: str = Field(default_factory=lambda: version("rayprint"))
    seed: int
    building: dict[str, Any]
    """The keywords of `generate_building`."""
    tolerance_db: float
    rays: int | None
    like: Recipe | None
    measurement: Any
    sampling: Any


class Job(NamedTuple):
    """One building, complete enough to be made on a machine that shares no files with this one."""

    name: str
    seed: int
    scene: Scene | None
    """None for a building that is generated from the seed."""
    settings: Settings

    @property
    def fingerprint(self) -> str:
        parts = str(self.seed), self.settings.model_dump_json(), self.scene.model_dump_json() if self.scene else ""
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()


class Member(NamedTuple):
    """A building of the corpus, whose scene file has not been read yet."""

    name: str
    seed: int
    source: SceneLike | None = None

    def job(self, settings: Settings) -> Job:
        return Job(self.name, self.seed, None if self.source is None else load_scene(self.source), settings)


def list_members(count: int, sources: Iterable[SceneLike], settings: Settings) -> list[Member]:
    """`count` generated buildings, then the given ones.

    Corpora with different seeds share no generated building. A given building's seed follows from its name, so that
    adding or reordering files changes no other dataset.
    """
    if not 0 <= settings.seed <= MAX_SEED:
        raise RayprintError(f"The seed must be from 0 to {MAX_SEED:,}, not {settings.seed:,}.")
    sources = list(_open_folders(sources))
    if count < 0 or count + len(sources) > MAX_BUILDINGS:
        raise RayprintError(f"A corpus holds from 1 to {MAX_BUILDINGS:,} buildings, not {count + len(sources):,}.")
    if not count and not sources:
        raise RayprintError("There are no buildings to make. Give a count of buildings to generate, or scene files.")
    first_seed = settings.seed * _SEEDS_OF_A_CORPUS
    members = [
        Member(f"{settings.building['kind'] or kind_for_seed(seed)}-{seed}", seed)
        for seed in range(first_seed, first_seed + count)
    ]
    taken = {member.name for member in members}
    for source in sources:
        name = stem = safe_name(source.name if isinstance(source, Scene) else Path(source).stem)
        copies = 1
        while name.casefold() in taken:  # Many file systems ignore case.
            copies += 1
            name = f"{stem}-{copies}"
        taken.add(name.casefold())
        members.append(Member(name, first_seed + zlib.crc32(name.encode()) % _SEEDS_OF_A_CORPUS, source))
    return members


def _open_folders(sources: Iterable[SceneLike]) -> Iterator[SceneLike]:
    for source in sources:
        if isinstance(source, Scene) or not Path(source).is_dir():
            yield source
        elif files := sorted(path for path in Path(source).glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml")):
            yield from files
        else:
            raise RayprintError(f"The folder {source} holds no scene files, which end in .yaml or .yml.")
