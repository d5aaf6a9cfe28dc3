"""The JSON files of a Hugging Face folder: reading them, and refusing what cannot be run."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Unsupported(ValueError):
    """A sound file that asks for something which the library does not have."""


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    """Name this file in any error from the lines within."""
    try:
        yield
    except Unsupported as error:
        raise ValueError(f"{path} cannot be used: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a language model's: {error}") from None


def read_json(path: Path) -> dict[str, Any]:
    """A file's settings. A missing file has none."""
    with blamed(path):
        found = json.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        if not isinstance(found, dict):
            raise ValueError("it holds no settings")
    return found


def require(found: Mapping[str, Any], ours: Mapping[str, Any]) -> None:
    """Refuse any option that is set to another value than ours."""
    for key, value in ours.items():
        if found.get(key) not in (None, value):
            raise Unsupported(f"{key} is {found[key]!r}, and only {value!r} can be run")


def whole_number(config: Mapping[str, Any], key: str, default: int | None = None) -> int:
    """A size."""
    size = default if config.get(key) is None else config[key]
    if type(size) is not int or size < 1:
        raise ValueError(f"{key} is {size!r}, and should be a whole number")
    return size


def number(config: Mapping[str, Any], key: str, default: float) -> float:
    """Any other setting that is a number."""
    value = config.get(key, default)
    if not (isinstance(value, int | float) and value >= 0):
        raise ValueError(f"{key} is {value!r}, and should be a number")
    return value
