"""What a display calls a class."""

from typing import Any


def label_text(label: Any, display_labels: Any) -> str:
    # Labels that are already text need no list of names.
    is_named = isinstance(label, str) and not isinstance(display_labels, dict)
    return str(label if display_labels is None or is_named else display_labels[label])
