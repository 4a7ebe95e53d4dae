"""The protocol's messages, and what is done for each."""

import asyncio
import os
from functools import partial
from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from sfpu_lint.engine.findings import Finding
from sfpu_lint.engine.merge import split_copies
from sfpu_lint.engine.registry import rule_named
from sfpu_lint.errors import SfpuLintError
from sfpu_lint.server import actions, hovers
from sfpu_lint.server.diagnostics import SOURCE, describe_fault, list_faults
from sfpu_lint.server.documents import Documents, path_of
from sfpu_lint.workspace import Overrides
from sfpu_lint.workspace.editing import Attempt, Session

_WATCHED = ("**/*.{h,hh,hpp,hxx,inl,cuh}", "**/{sfpu-lint,pyproject}.toml", "**/*baseline*.json")


def serve(overrides: Overrides) -> None:
    """Speaks the protocol on stdin and stdout until the client leaves."""
    server = Server(overrides)
    # A forked worker closes `sys.stdin`, and would wait for ever for a lock that a reading thread held at the fork.
    reading, writing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Nothing else may write to the client.
    try:
        server.start_io(reading, writing)
    finally:
        server.documents.shut_down()


class Server(LanguageServer):
    def __init__(self, overrides: Overrides) -> None:
        # To apply a partial change, pygls would end lines at form feeds too, which the protocol does not.
        super().__init__(SOURCE, version("sfpu-lint"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.documents = Documents(self, overrides)
        # Editors ask for actions at each move of the cursor, so a search for a repair is kept until the next edit.
        self.searches: dict[tuple[str, int, str], asyncio.Task[Attempt]] = {}
        self.feature(types.INITIALIZED)(_watch_files)
        self.feature(types.TEXT_DOCUMENT_DID_OPEN)(_open)
        self.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_change)
        self.feature(types.TEXT_DOCUMENT_DID_SAVE)(_save)
        self.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_close)
        self.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_notice_files)
        self.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
        self.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))(_act)

    def forget_repairs(self) -> None:
        while self.searches:
            self.searches.popitem()[1].cancel()

    def log(self, message: str) -> None:
        self.window_log_message(types.LogMessageParams(types.MessageType.Info, message))


def _watch_files(ls: Server, _: types.InitializedParams) -> None:
    abilities = ls.client_capabilities.workspace
    if abilities and abilities.did_change_watched_files and abilities.did_change_watched_files.dynamic_registration:
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher(glob) for glob in _WATCHED])
        registration = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(types.RegistrationParams([registration]))


def _open(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    ls.forget_repairs()
    ls.documents.update(params.text_document.uri)


def _change(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    ls.forget_repairs()
    ls.documents.update(params.text_document.uri)


def _save(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    """This picks up changes on disk, for a client that does not report them."""
    if (path := path_of(params.text_document.uri)) in ls.documents.buffers:
        ls.documents.recheck([str(path)])


def _close(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.forget_repairs()
    ls.documents.close(params.text_document.uri)


def _notice_files(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    documents = ls.documents
    changes = {path: change.type for change in params.changes if (path := path_of(change.uri))}
    changes = {path: kind for path, kind in changes.items() if path not in documents.buffers}
    if not changes:
        return
    ls.forget_repairs()
    if any(kind != types.FileChangeType.Changed or path.endswith((".toml", ".json")) for path, kind in changes.items()):
        documents.quick.restart()
        documents.slow.restart()
        documents.recheck(documents.buffers, afresh=True)
    else:
        documents.recheck({file for path in changes for file in documents.find_includers(path)}, afresh=True)


async def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    documents, path = ls.documents, path_of(params.text_document.uri)
    if path is None:
        return None
    text, buffers = documents.read(path), documents.buffers
    subject, said = hovers.find_subject(path, text, text.offset_at(params.position)), None
    try:
        if isinstance(subject, str):
            rows = await documents.slow.run(partial(Session.measure, path=path, function=subject, buffers=buffers))
            said = hovers.describe_entry(rows) if rows else None
        elif subject:
            # A helper's values are known only from the kernels that call it.
            for root in (path, *documents.find_includers(path)):
                value = await documents.quick.run(partial(Session.describe, path=root, place=subject, buffers=buffers))
                if value:
                    said = hovers.describe_value(value, documents.read(value.span.path))
                    break
    except SfpuLintError as error:
        ls.log(str(error))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, said)) if said else None


async def _act(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    documents, uri, path = ls.documents, params.text_document.uri, path_of(params.text_document.uri)
    if path is None or (params.context.only and types.CodeActionKind.QuickFix not in params.context.only):
        return []
    buffers, text = documents.buffers, documents.read(path)
    if pending := [check for file in (path, *documents.find_includers(path)) if (check := documents.checks.get(file))]:
        await asyncio.wait(pending)
    faults = {
        (fault.span.line, fault.rule): (root, fault)
        for root, checked in documents.checked.items()
        for fault in list_faults(checked.report, frozenset([path]))
        if fault.span.line <= params.range.end.line + 1
        and params.range.start.line + 1 <= max(fault.span.line, fault.span.end_line)
    }
    offered = []
    for root, fault in faults.values():
        attempt = await _find_repair(ls, root, fault) if documents.buffers is buffers else None
        if documents.buffers is not buffers:
            return []
        diagnostic = describe_fault(fault, documents.locate)
        if attempt and attempt.repair:
            offered.append(actions.offer_repair(attempt.repair, uri, text, diagnostic))
        offered.append(actions.offer_suppression(fault, uri, text, diagnostic))
    return offered


async def _find_repair(ls: Server, root: str, fault: Finding) -> Attempt | None:
    """None if the rule has no repairs, or if an edit came first."""
    if not rule_named(fault.rule).is_repairable:
        return None
    key, buffers = (fault.span.path, fault.span.line, fault.rule), ls.documents.buffers
    part = next(part for part in split_copies(fault) if (part.span.path, part.span.line, part.rule) == key)

    async def search() -> Attempt:
        try:
            attempt = await ls.documents.slow.run(partial(Session.repair, path=root, fault=part, buffers=buffers))
        except SfpuLintError as error:
            attempt = Attempt(part, None, str(error))
        if attempt.refusal:
            ls.log(f"no safe repair for {fault.rule} at {fault.span.path}:{fault.span.line}: {attempt.refusal}")
        return attempt

    if key not in ls.searches:
        ls.searches[key] = asyncio.ensure_future(search())
    task = ls.searches[key]
    await asyncio.wait([task])  # Unlike awaiting the task, this leaves it running if the request is cancelled.
    return None if task.cancelled() else task.result()
