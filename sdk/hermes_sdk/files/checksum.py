"""Checksums as a sandbox prints them: by POSIX `cksum`, or by `md5sum` in a busybox built without that."""

import hashlib
import zlib

FIND_PROGRAM = "program=cksum; command -v cksum >/dev/null || program=md5sum\n"
DEFINE_CHECKSUM = FIND_PROGRAM + 'checksum() { $program "$@"; }\n'

# zlib has the same polynomial with the bits in the opposite order.
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Checksum:
    def __init__(self, program: bytes = b"") -> None:
        self.size = 0
        self._crc = 0xFFFFFFFF
        self._md5 = hashlib.md5(usedforsecurity=False)
        self.program = program
        """The sandbox's, once it is known. The other's sum is then no longer kept up."""

    def update(self, data: bytes) -> None:
        self.size += len(data)
        if self.program != b"cksum":
            self._md5.update(data)
        if self.program != b"md5sum":
            self._crc = zlib.crc32(data.translate(_REVERSED), self._crc)

    def spellings(self) -> tuple[str, str]:
        """The first word that each of the two programs prints."""
        length = self.size.to_bytes((self.size.bit_length() + 7) // 8, "little")
        crc = zlib.crc32(length.translate(_REVERSED), self._crc)
        by_cksum, by_md5sum = str(int(f"{crc:032b}"[::-1], 2)), self._md5.hexdigest()
        # A sum that was not kept up would fit the start of the data.
        return (
            by_md5sum if self.program == b"md5sum" else by_cksum,
            by_cksum if self.program == b"cksum" else by_md5sum,
        )

    def matches(self, printed: bytes) -> bool:
        return b"".join(printed.split()[:1]).decode(errors="replace") in self.spellings()
