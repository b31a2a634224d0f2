"""Write docs/api.md from the numpydoc docstrings of the public names. `make docs` runs this."""

import importlib
import inspect
import pkgutil
import re
import textwrap
from annotationlib import Format
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from numpydoc.docscrape import NumpyDocString, Parameter

import kitchensink
from kitchensink._utils.registry import Registry

OUTPUT_PATH = Path(__file__).with_name("api.md")
HEADER = """\
# API reference

`make docs` generates this page from the docstrings; do not edit it.
[running.md](running.md#the-python-library) has examples, and
[architecture.md](architecture.md#extending) shows how to add extensions."""
LIST_SECTIONS = ("Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises")
TEXT_SECTIONS = ("Warnings", "Notes", "References", "Examples")


def iter_public_packages() -> Iterator[tuple[str, dict[str, object]]]:
    """Yield each public package that has an `__all__`, with its exported objects by name."""
    modules = pkgutil.walk_packages(kitchensink.__path__, "kitchensink.")
    for name in sorted(module.name for module in modules if module.ispkg):
        package = importlib.import_module(name)
        if "._" not in name and (exports := getattr(package, "__all__", [])):
            yield name, {export: getattr(package, export) for export in sorted(exports)}


def iter_public_members(cls: type) -> Iterator[tuple[str, object]]:
    """Yield the public methods and properties that `cls` defines or inherits from kitchensink."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("kitchensink.")]
    for name in dict.fromkeys(name for base in bases for name in vars(base)):
        member = getattr(cls, name, None)
        function = member.fget if isinstance(member, property) else member
        if name.startswith("_") or not inspect.isroutine(function):
            continue
        # scikit-learn generates set_fit_request and similar methods on subclasses.
        if (getattr(function, "__module__", None) or "").startswith("kitchensink."):
            yield name, member


def get_parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    """Return the parameters without `self` and annotations. A protocol has none."""
    if getattr(function, "_is_protocol", False):
        return []
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
    return [p.replace(annotation=p.empty) for name, p in parameters.items() if name != "self"]


def convert_markup(lines: Sequence[str]) -> str:
    """Convert the reStructuredText of a docstring section to Markdown."""
    text = "\n".join(lines).strip("\n") + "\n"
    text = re.sub(
        r"^\.\. math::(.*\n(?:\n* +.*\n)*)",
        lambda match: f"```math\n{textwrap.dedent(match[1]).strip()}\n```\n",
        text,
        flags=re.MULTILINE,
    )
    text = re.sub(r"^>>> .*\n(?:.+\n)*", r"```pycon\n\g<0>```\n", text, flags=re.MULTILINE)
    text = re.sub(r":math:`([^`]+)`", r"$`\1`$", text)
    text = re.sub(r":\w+:`~?([^`]+)`", r"`\1`", text)
    return re.sub(r"::$", ":", text, flags=re.MULTILINE).strip("\n")


def format_list_item(item: Parameter) -> str:
    """Format one parameter, attribute, return value or exception."""
    title = (
        f"`{item.name}` ({item.type})" if item.name and item.type else f"`{item.name or item.type}`"
    )
    description = textwrap.indent(convert_markup(item.desc), "  ").lstrip()
    return f"- {title}: {description}" if description else f"- {title}"


def iter_blocks(name: str, value: object, heading_level: int) -> Iterator[str]:
    """Yield the Markdown blocks that document `value`, and its members if it is a class."""
    yield f"{'#' * heading_level} `{name}`"
    if isinstance(value, Registry):  # an instance, whose docstring describes the constructor
        yield f"A mapping from `name` to class. Decorate a class with `@{name}.register` to add it."
        return
    if callable(value):
        signature = inspect.Signature(get_parameters(value)).format(max_width=100 - len(name))
        yield f"```text\n{name}{signature}\n```"
    docstring = NumpyDocString(inspect.getdoc(value) or "")
    yield convert_markup(docstring["Signature"].splitlines() + docstring["Summary"])
    yield convert_markup(docstring["Extended Summary"])
    for section in LIST_SECTIONS:
        if docstring[section]:
            yield f"**{section}**\n\n" + "\n".join(map(format_list_item, docstring[section]))
    for section in TEXT_SECTIONS:
        if docstring[section]:
            yield f"**{section}**\n\n{convert_markup(docstring[section])}"
    if inspect.isclass(value):
        for member_name, member in iter_public_members(value):
            yield from iter_blocks(f"{name}.{member_name}", member, heading_level + 1)


def render_reference() -> str:
    """Return the content of api.md."""
    index, blocks = ["| Package | Names |", "|---|---|"], []
    for package, exports in iter_public_packages():
        links = ", ".join(f"[`{name}`](#{name.lower()})" for name in exports)
        index.append(f"| `{package}` | {links} |")
        blocks += [f"## `{package}`", inspect.getdoc(importlib.import_module(package))]
        for name, value in exports.items():
            blocks += iter_blocks(name, value, heading_level=3)
    return "\n\n".join(filter(None, [HEADER, "\n".join(index), *blocks])) + "\n"


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_reference(), encoding="utf-8")
