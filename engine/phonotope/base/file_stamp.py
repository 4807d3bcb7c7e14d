"""Tells whether a file may have changed, without reading it."""

import sys
from pathlib import Path


def file_stamp(path: Path) -> tuple[int, ...]:
    """The size in bytes, the modification and change times in Unix nanoseconds, and the inode.

    The change time catches an edit whose modification time was put back, as tag editors do.
    """
    status = path.stat()
    if sys.platform == "win32":
        changed = _windows_change_time(path)
    else:
        changed = status.st_ctime_ns
    return status.st_size, status.st_mtime_ns, changed, status.st_ino


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _FILE_BASIC_INFO_CLASS = 0
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000
    """Windows counts ticks of 100 ns since 1601."""

    class _FileBasicInfo(ctypes.Structure):
        _fields_ = (
            ("CreationTime", wintypes.LARGE_INTEGER),
            ("LastAccessTime", wintypes.LARGE_INTEGER),
            ("LastWriteTime", wintypes.LARGE_INTEGER),
            ("ChangeTime", wintypes.LARGE_INTEGER),
            ("FileAttributes", wintypes.DWORD),
        )

    def _windows_change_time(path: Path) -> int:
        """Python's `st_ctime` is the creation time on Windows, so the system is asked directly.

        It is 0 on a file system that keeps no change time, such as FAT.
        """
        info = _FileBasicInfo()
        with path.open("rb") as file:
            succeeded = ctypes.windll.kernel32.GetFileInformationByHandleEx(
                wintypes.HANDLE(msvcrt.get_osfhandle(file.fileno())),
                _FILE_BASIC_INFO_CLASS,
                ctypes.byref(info),
                ctypes.sizeof(info),
            )
        if not succeeded:
            return 0
        return max(0, 100 * (int(info.ChangeTime) - _TICKS_BEFORE_1970))
