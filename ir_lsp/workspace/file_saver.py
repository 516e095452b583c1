"""Replaces a file's content on disk, and keeps its owner, mode, links and extended attributes."""

import io
import os
import stat
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path


def save_file(path: Path, data: bytes) -> None:
    """If this raises `OSError`, the file has its old content, or `strerror` names a backup of that content."""
    with path.open("r+b", buffering=0) as file:  # also checks the write permission, which a rename would bypass
        if _replace_atomically(path.resolve(), file.fileno(), data):
            return
        _write_with_backup(file, path.name, data)


def _replace_atomically(path: Path, original: int, data: bytes) -> bool:
    """Returns False, with nothing changed, if a new inode cannot have all the metadata of descriptor `original`.

    The new inode has no name until it is complete, so a process that is killed while writing leaves no file behind.
    """
    status = os.fstat(original)
    if sys.platform != "linux" or status.st_nlink != 1 or not stat.S_ISREG(status.st_mode):
        return False
    with ExitStack() as stack:
        try:
            file = stack.enter_context(open(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600), "wb", buffering=0))
        except OSError:
            return False
        _write_durably(file, 0, data)
        temporary_path = path.with_name(f".ir-lsp-{os.urandom(8).hex()}")
        try:
            os.fchown(file.fileno(), status.st_uid, status.st_gid)
            os.fchmod(file.fileno(), stat.S_IMODE(status.st_mode))
            attribute_names = os.listxattr(original)
            for name in set(os.listxattr(file.fileno())).difference(attribute_names):  # such as an inherited ACL
                os.removexattr(file.fileno(), name)
            for name in attribute_names:
                os.setxattr(file.fileno(), name, os.getxattr(original, name))
            os.link(f"/proc/self/fd/{file.fileno()}", temporary_path, follow_symlinks=True)
            os.replace(temporary_path, path)
        except OSError:
            temporary_path.unlink(missing_ok=True)
            return False
    return True


def _write_with_backup(file: io.FileIO, name: str, data: bytes) -> None:
    """Overwrite `file` with `data`, keeping a backup in the system's temporary directory until it is synchronized."""
    original = file.readall()
    descriptor, backup_path = tempfile.mkstemp(prefix="ir-lsp-backup-", suffix=f"-{name[-50:]}")
    is_intact = True
    try:
        with open(descriptor, "wb", buffering=0) as backup:
            _write_durably(backup, 0, original)
        try:
            _write_durably(file, len(original), data[len(original) :])  # a full disk fails before any byte is lost
        except OSError:
            file.truncate(len(original))
            raise
        is_intact = False
        _write_durably(file, 0, data)
        is_intact = True
    except OSError as error:
        if is_intact:
            raise
        raise OSError(error.errno, f"{error.strerror}; its original content is in {backup_path}") from None
    finally:
        if is_intact:
            os.unlink(backup_path)


def _write_durably(file: io.FileIO, offset: int, data: bytes) -> None:
    """Makes `data` the content of `file` from `offset` to its end."""
    file.seek(offset)
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[file.write(remaining) :]
    file.truncate()
    os.fsync(file.fileno())
