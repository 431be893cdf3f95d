"""Linux's inotify, reduced to one question: has anything happened since the last time?"""

import ctypes
import errno
import os
import select
import weakref

# IN_MODIFY, IN_ATTRIB, IN_CLOSE_WRITE, both halves of a move, IN_CREATE, IN_DELETE, and the two for itself.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800


class Inotify:
    """Raises OSError on other systems, and when the user's allowance of instances or watches is spent."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        if not hasattr(self._libc, "inotify_init1"):
            raise OSError(errno.ENOSYS, "this system has no inotify")
        self._descriptor: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), "inotify is not available")
        # Not at exit, where closing it would only add the kernel's wait for its watches.
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        self._poll = select.poll()
        self._poll.register(self._descriptor, select.POLLIN)

    def watch(self, directory: str) -> None:
        failed = self._libc.inotify_add_watch(self._descriptor, os.fsencode(directory), _CHANGES) < 0
        if failed and ctypes.get_errno() not in (errno.ENOENT, errno.EACCES):
            raise OSError(ctypes.get_errno(), "inotify cannot watch it", directory)

    def saw_changes(self) -> bool:
        """The kernel queues an event before the write returns, so no finished write is missed."""
        if not self._poll.poll(0):
            return False
        os.read(self._descriptor, 1 << 20)  # what is left over only causes one more scan
        return True
