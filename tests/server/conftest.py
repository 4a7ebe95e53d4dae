"""A real client, pytest-lsp's, with an editor's habits: it keeps buffers and never saves."""

import asyncio
import os
import sys

import pytest_asyncio
from lsprotocol import types
from pygls.workspace import TextDocument
from pytest_lsp import client_capabilities, make_test_lsp_client

PATIENCE = 60  # seconds, after which a test fails instead of hanging


class Editor:
    def __init__(self, client, folder):
        self.client, self.folder = client, folder
        self.documents, self.published, self.versions = {}, {}, []

    def receive(self, params):
        self.published[params.uri] = params
        self.versions.append(params.version)

    def uri(self, name):
        return (self.folder / name).as_uri()

    def open(self, name):
        text = (self.folder / name).read_bytes().decode()
        self.documents[name] = TextDocument(self.uri(name), text, 1)
        item = types.TextDocumentItem(self.uri(name), "cpp", 1, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def close(self, name):
        del self.documents[name]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self._identify(name)))

    def replace(self, name, text):
        self._change(name, types.TextDocumentContentChangeWholeDocument(text))

    def apply(self, name, action):
        for edit in action.edit.changes[self.uri(name)]:
            self._change(name, types.TextDocumentContentChangePartial(edit.range, edit.new_text))

    def announce(self, name, kind):
        event = types.FileEvent(self.uri(name), kind)
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))

    async def diagnostics(self, name, until=lambda _: True):
        """Waits for those of the buffer's present text."""
        version = self.documents[name].version if name in self.documents else None

        async def poll():
            while not (
                (got := self.published.get(self.uri(name))) and got.version == version and until(got.diagnostics)
            ):
                assert not self.client.stopped
                await asyncio.sleep(0.01)
            return list(got.diagnostics)

        return await asyncio.wait_for(poll(), PATIENCE)

    async def actions(self, name, diagnostic):
        params = types.CodeActionParams(self._identify(name), diagnostic.range, types.CodeActionContext([diagnostic]))
        return await asyncio.wait_for(self.client.text_document_code_action_async(params), PATIENCE)

    async def hover(self, name, words):
        """At the first place where the buffer has these words."""
        before = self.documents[name].source.partition(words)[0].split("\n")
        params = types.HoverParams(self._identify(name), types.Position(len(before) - 1, len(before[-1])))
        hover = await asyncio.wait_for(self.client.text_document_hover_async(params), PATIENCE)
        return hover and hover.contents.value

    def _identify(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def _change(self, name, change):
        document = self.documents[name]
        document.apply_change(change)
        document.version += 1
        change = types.TextDocumentContentChangeWholeDocument(document.source)
        identifier = types.VersionedTextDocumentIdentifier(document.version, document.uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(identifier, [change]))


@pytest_asyncio.fixture
async def editor(tmp_path):
    client = make_test_lsp_client()
    editor = Editor(client, tmp_path)
    # pytest-lsp's own handler drops the version.
    client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = editor.receive
    client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda _params: None)
    command = [sys.executable, "-m", "sfpu_lint", "server", "--arch", "blackhole"]
    await client.start_io(*command, env={**os.environ, "TT_METAL_HOME": ""})
    server = await client.initialize_session(types.InitializeParams(client_capabilities("visual-studio-code")))
    assert server.capabilities.text_document_sync.change == types.TextDocumentSyncKind.Full
    yield editor
    await asyncio.wait_for(client.shutdown_session(), PATIENCE)
    assert client._server.returncode == 0
    await client.stop()
