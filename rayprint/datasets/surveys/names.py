"""names.json, which goes beside exported files whose format has numbers in place of names."""

import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rayprint.datasets.scans import Scans
from rayprint.errors import RayprintError
from rayprint.files import write_text

FILE_NAME = "names.json"


class Names(BaseModel):
    """The names that the numbers 1, 2, … stand for in `files`."""

    files: list[str]
    transmitters: list[str]
    rooms: list[str]
    devices: list[str]


def write_names(folder: Path, files: Iterable[str], scans: Scans) -> None:
    lists = {"transmitters": scans.transmitters, "rooms": scans.room_names, "devices": scans.device_names}
    content = {"format": "rayprint", "files": list(files), **lists}
    write_text(folder / FILE_NAME, json.dumps(content, ensure_ascii=False, indent=1))


def read_names(file: Path) -> Names | None:
    """The names that were exported with this file, if any."""
    path = file.with_name(FILE_NAME)
    if not path.is_file() or b'"rayprint"' not in (content := path.read_bytes()):
        return None
    try:
        names = Names.model_validate_json(content)
    except ValidationError as error:
        raise RayprintError(f"{path} is damaged. Export the data again, or remove this file.") from error
    return names if file.name in names.files else None
