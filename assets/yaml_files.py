"""YAML as people type it, for object libraries, rig files and robot descriptions."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError
from .files import NOT_UNICODE, check_file, read_text

_TAG = "tag:yaml.org,2002:"
# YAML 1.1 also reads 0125 as 85, 1:30 as 90, `no` as false and 2024-05-01 as a date. Those stay text here,
# and the field that receives them decides.
_UNDOUBTED = re.compile(r"[-+]?(?:0|[1-9]\d*|0x[\da-f]+|\d*\.\w*(?:[-+]\d+)?)|true|false|null|~|<<|", re.IGNORECASE)


class _Loader(yaml.SafeLoader):
    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> str:
        if kind is yaml.ScalarNode and not _UNDOUBTED.fullmatch(value):
            return f"{_TAG}str"
        return super().resolve(kind, value, implicit)

    def construct_scalar(self, node: Any) -> Any:
        if NOT_UNICODE in node.value:
            raise yaml.MarkedYAMLError(None, None, f"{node.value!r} is not UTF-8; save the file so", node.start_mark)
        return super().construct_scalar(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Keep keys as typed (7 is a name), and refuse one that would silently replace another."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"{key.value!r} appears twice; keep one", key.start_mark)
                seen.add(key.value)
                key.tag = f"{_TAG}str"
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, most_bytes: int = 1_000_000, mend: str = "is it the right file?") -> Any:
    """The file's mappings, lists, numbers and text. Keys are always text. Raises `InputError`, with the line."""
    check_file(path, most_bytes, mend)
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = str(error.problem)
        if "'\\t'" in problem:
            problem = "it has a tab; indent with spaces"
        elif "escape" in problem:
            problem = "a backslash inside double quotes; use single quotes or forward slashes"
        raise InputError(f"{path}, line {line}: not valid YAML: {problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
