"""How a built-in backend declares that it builds images."""

from abc import ABC, abstractmethod
from pathlib import Path


class ImageBuilder(ABC):
    @abstractmethod
    def build_image(self, context: Path, dockerfile: Path, name: str, *, use_cache: bool) -> None:
        """Raises `InputError` where the fault is the Dockerfile's."""
