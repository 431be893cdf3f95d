import re
from hashlib import sha256


def sanitize_task_id_for_path(task_id: str | None) -> str:
    """One safe path component. Different ids stay different."""
    text = str(task_id or "default")
    safe = re.sub(r"[^A-Za-z0-9._-]", "_", text)
    if safe == text and len(text) <= 128 and text.strip("."):
        return text
    return f"{safe[:115]}-{sha256(text.encode()).hexdigest()[:12]}"
