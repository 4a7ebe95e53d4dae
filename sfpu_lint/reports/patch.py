"""Repairs as a unified diff that `git apply` and `patch -p1` take."""

import difflib
import io
import os


def unified(path: str, before: bytes, after: bytes) -> bytes:
    old, new = (io.BytesIO(content).readlines() for content in (before, after))
    diff = difflib.diff_bytes(difflib.unified_diff, old, new, _name("a", path), _name("b", path))
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in diff)


def _name(side: str, path: str) -> bytes:
    """Quoted as git does it. A tab ends a name that has spaces."""
    name = os.fsencode(f"{side}/{path.replace(os.sep, '/').lstrip('/')}")
    quoted = b"".join(b"\\%03o" % byte if byte < 32 or byte in b'"\\\x7f' else bytes([byte]) for byte in name)
    return b'"' + quoted + b'"' if quoted != name else name + b"\t" if b" " in name else name
