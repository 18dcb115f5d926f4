"""Read YAML as plain values, and remember the line of each."""

from typing import Any

import yaml

from rayprint.errors import RayprintError
from rayprint.scenes.fields import Location

MAX_DEPTH = 32
MAX_VALUES = 10_000_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Document:
    """A YAML document. Scalars stay text for the schema to convert, so a room named `007` or `no` keeps its name."""

    def __init__(self, content: bytes | str, source: str) -> None:
        self._source = source
        try:
            self._check_size(content)
            self._root = yaml.compose(content, Loader=_Loader)
            self.data: Any = None if self._root is None else self._convert(self._root, 0)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise RayprintError(
                f"{source}:{line}: This is not valid YAML: {error.problem}. "
                "Check brackets and colons, and indent with spaces, not tabs."
            ) from error
        except yaml.YAMLError as error:
            raise RayprintError(f"{source}: This is not a text file in UTF-8. A scene is a YAML file.") from error

    def place_of(self, place: Location) -> str:
        """The file and line of the entry at `place`, or of the nearest entry that holds it."""
        node, line = self._root, 0
        for step in place:
            if isinstance(node, yaml.MappingNode):
                found = [(key, value) for key, value in node.value if str(step) in (key.value, key.value.lower())]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                found = [(value, value) for value in node.value[step : step + 1]]
            else:
                break
            if found:
                line, node = found[-1][0].start_mark.line, found[-1][1]
        return f"{self._source}:{line + 1}"

    def _mistake(self, where: Any, message: str) -> RayprintError:
        return RayprintError(f"{self._source}:{where.start_mark.line + 1}: {message}")

    def _check_size(self, content: bytes | str) -> None:
        """Count on the event stream, since deep nesting overflows the composer's stack and aliases multiply."""
        open_collections: list[tuple[str | None, int]] = []
        anchor_sizes: dict[str | None, int] = {}
        values = 0
        for event in yaml.parse(content, Loader=_Loader):
            values += anchor_sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if isinstance(event, yaml.CollectionStartEvent):
                open_collections.append((event.anchor, values))
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, values_before = open_collections.pop()
                anchor_sizes[anchor] = values - values_before
            if len(open_collections) > MAX_DEPTH:
                raise self._mistake(event, f"This is nested more than {MAX_DEPTH} deep, which no scene needs.")
            if values > MAX_VALUES:
                raise self._mistake(event, f"The file holds more than {MAX_VALUES:,} values. Split the scene.")

    def _convert(self, node: yaml.Node, depth: int) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        if depth > MAX_DEPTH:
            raise self._mistake(node, "This entry contains itself through an alias. Write it out.")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, depth + 1) for item in node.value]
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value_node in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._mistake(key, "A key must be a name. Check the brackets before the colon.")
            if key.value in own:
                raise self._mistake(key, f"The key '{key.value}' appears twice. Merge the two entries.")
            value = self._convert(value_node, depth + 1)
            if key.tag.endswith(":merge"):
                for mapping in value if isinstance(value, list) else [value]:
                    if not isinstance(mapping, dict):
                        raise self._mistake(key, "'<<' merges entries that have keys. Point it at one.")
                    merged = mapping | merged
            else:
                own[key.value] = value
        # A key with nothing after it counts as left out.
        return {key: value for key, value in (merged | own).items() if value is not None}
