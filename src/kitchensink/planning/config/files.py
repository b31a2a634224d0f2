"""Reading a config file's YAML, with the source text of the values that YAML converts."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor

from kitchensink._schema.coercion import TypedScalar
from kitchensink.errors import ConfigError

MAX_FILE_BYTES = 10_000_000
MAX_NODE_COUNT = 500_000  # keys and values, with each alias expanded
MAX_DEPTH = 30
_STRING_TAG, _NULL_TAG = "tag:yaml.org,2002:str", "tag:yaml.org,2002:null"
# After a dash or a colon, such a space makes a list item or a key part of a string.
_MISPLACED_SPACE = re.compile(r"(-|[\w.]+:)?[^\S\x00-\x7f]")


def read_yaml(path: Path) -> Any:
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


def _construct_scalar(node: yaml.ScalarNode) -> object:
    return node.value if node.value == "<<" else SafeConstructor().construct_object(node)


def _create_error(mark: yaml.Mark, problem: str) -> ConfigError:
    return ConfigError(f"line {mark.line + 1}: {problem}")


class _ConfigComposer(Composer, yaml.CSafeLoader):
    """Refuses repeated keys, values that YAML would silently alter, and excessive size."""

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)
        self._depth = self._node_count = 0
        self._sizes: dict[yaml.Node | None, int] = {}  # of the complete nodes

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node | None:
        event, start_count = self.peek_event(), self._node_count
        if self._depth > MAX_DEPTH:
            raise _create_error(
                event.start_mark, f"exceeds the nesting limit of {MAX_DEPTH} levels."
            )
        if isinstance(event, yaml.ScalarEvent):
            self._check_scalar(event)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._sizes[node] = self._node_count - start_count + 1
            if isinstance(node, yaml.MappingNode):
                self._check_keys(node)
        elif node not in self._sizes:
            raise _create_error(
                event.start_mark,
                f"the alias *{event.anchor} refers to a section that contains it, and the nesting "
                f"limit is {MAX_DEPTH} levels. Remove the alias.",
            )
        self._node_count = start_count + self._sizes[node]
        if self._node_count > MAX_NODE_COUNT:
            raise _create_error(
                event.start_mark,
                f"with its aliases expanded, the config exceeds the limit of {MAX_NODE_COUNT} keys "
                "and values. Remove nested aliases, or use globs for files.",
            )
        return node

    @staticmethod
    def _check_scalar(event: Any) -> None:
        if event.tag and event.tag.startswith("!"):  # `! flag` would be read as `flag`
            raise _create_error(
                event.start_mark, "YAML reads a leading ! as a tag. Put the value in quotes."
            )
        if not event.style and _MISPLACED_SPACE.match(event.value):
            raise _create_error(
                event.start_mark,
                "has a no-break or other Unicode space where YAML needs a plain space. Retype it.",
            )

    @staticmethod
    def _check_keys(node: yaml.MappingNode) -> None:
        """YAML keeps only the last of two equal keys, which would silently drop a sample."""
        seen: dict[object, str] = {}  # by both the text and the value of each key
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _create_error(key.start_mark, "a key must be a name, not a list or section.")
            value = _construct_scalar(key)
            if key.value in seen:
                raise _create_error(
                    key.start_mark,
                    f"the key {key.value} appears twice in one section. Merge the two, or rename "
                    "one.",
                )
            if value in seen:
                raise _create_error(
                    key.start_mark,
                    f"YAML reads the keys {seen[value]} and {key.value} as the same value. Put "
                    "them in quotes.",
                )
            seen[value] = seen[key.value] = key.value


def _format_syntax_error(error: yaml.YAMLError, text: str) -> str:
    """Quote the parser's message, and the lines that it marks with their invisible characters."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return f"cannot be read as YAML ({str(error).splitlines()[0]}). Correct it."
    lines, mark = [*text.split("\n"), ""], error.problem_mark
    first_index = max(mark.line - 1, 0)  # the parser can notice an error one line late
    excerpt = [
        f"  {i + 1}: {lines[i][:100]!r}"
        for i in range(first_index, mark.line + 1)
        if i < len(lines)
    ]
    return "\n".join(
        [
            f"line {mark.line + 1}, column {mark.column + 1}: cannot be read as YAML "
            f"({error.problem}). Indent with plain spaces, write `key: value` with a space, and "
            "quote a value that starts with a symbol.",
            *excerpt,
        ]
    )


def check_config_file(path: Path) -> yaml.Node:
    """Refuse invalid YAML, a repeated key or a file past the limits, and return its root node."""
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise ConfigError(
                f"{path}: has {size} bytes, and the limit for a config is {MAX_FILE_BYTES}. Check "
                "that it is the config, and use globs for long lists of files."
            )
        text = path.read_text(encoding="utf-8-sig")  # Snakemake reads only UTF-8
    except OSError as error:
        raise ConfigError(
            f"{path}: cannot be opened ({error.strerror}). Check the path."
        ) from error
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line_number}: is not UTF-8. Save it as UTF-8.") from error
    try:
        root = _ConfigComposer(text).get_single_node()
    except ConfigError as error:
        raise ConfigError(f"{path}, {error}") from None
    except yaml.YAMLError as error:
        raise ConfigError(f"{path}, {_format_syntax_error(error, text)}") from error
    if not isinstance(root, yaml.MappingNode):
        cause = "is empty" if root is None else "has no keys at its top level"
        raise ConfigError(f"{path}: {cause}. A config has lines such as `name: my_run`.")
    return root


def _attach_text(value: object, node: yaml.Node | None) -> Any:
    """`value`, with the source text of its keys and scalars wherever `node` gave them."""
    if isinstance(node, yaml.MappingNode) and isinstance(value, dict):
        SafeConstructor().flatten_mapping(node)
        nodes = {_construct_scalar(key): (key.value, child) for key, child in node.value}
        pairs = ((*nodes.get(key, (key, None)), item) for key, item in value.items())
        return {key: _attach_text(item, child) for key, child, item in pairs}
    if isinstance(node, yaml.SequenceNode) and isinstance(value, list):
        if len(value) == len(node.value):
            return list(map(_attach_text, value, node.value, strict=True))
    elif isinstance(node, yaml.ScalarNode) and node.tag not in (_STRING_TAG, _NULL_TAG):
        return TypedScalar(value, node.value) if _construct_scalar(node) == value else value
    return value


def attach_source_text(
    config: dict[str, object], files: Iterable[str], arguments: Iterable[str]
) -> dict[str, object]:
    """Check `files`, and wrap each scalar that they or --config `arguments` converted.

    `config` is Snakemake's merge of them all, in which `name: 1.10` has become 1.1.
    """
    roots = [check_config_file(Path(file)) for file in files]
    config = dict(config)
    for key, _, text in (argument.partition("=") for argument in arguments):
        if isinstance(config.get(key), int | float):
            config[key] = TypedScalar(config[key], text)
    for root in reversed(roots):  # the last file wins
        config = _attach_text(config, root)
    return config
