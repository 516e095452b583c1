/** Shows the IR after a schedule step in a read-only editor beside the source, and updates it after each edit. */

import * as vscode from "vscode";
import type { Server } from "./server.ts";

const SCHEME = "ir-lsp-schedule";
const NO_STEP_TEXT = "# The line no longer has a schedule step.\n";

interface ScheduledIR {
  title: string;
  text: string;
}

interface Pane {
  /** The virtual document. Its path is the title of the tab. */
  uri: vscode.Uri;
  text: string;
  source: vscode.TextDocument;
  /** The offset in `source` of a character on the line of the step. */
  anchorOffset: number;
}

export class ScheduledIRView implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly panes = new Set<Pane>();
  private readonly changeEmitter = new vscode.EventEmitter<vscode.Uri>();
  private readonly subscriptions: vscode.Disposable;
  private nextPaneId = 0;
  private isRefreshQueued = false;
  private refreshQueue: Promise<void> = Promise.resolve();
  readonly onDidChange = this.changeEmitter.event;

  constructor(
    private readonly server: Server,
    private readonly output: vscode.LogOutputChannel,
  ) {
    this.subscriptions = vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.workspace.onDidChangeTextDocument((event) => this.moveAnchors(event)),
      vscode.workspace.onDidChangeNotebookDocument(() => this.queueRefresh()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.queueRefresh()),
      server.onDidAnalyze(() => this.queueRefresh()),
    );
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    const pane = this.panes.values().find((candidate) => candidate.uri.query === uri.query);
    return pane?.text ?? '# Run "ir-lsp: Show Scheduled IR" again.\n';
  }

  /** Opens a pane for the step under the cursor of `editor`. */
  async showPane({ document: source, selection }: vscode.TextEditor): Promise<void> {
    const anchorOffset = getAnchorOffset(source, selection.active.line);
    const result = await this.requestIR(source, anchorOffset);
    if (!result) {
      vscode.window.setStatusBarMessage("ir-lsp: no schedule step is known on this line", 5000);
      return;
    }
    const uri = createPaneUri(result.title, String(this.nextPaneId++));
    const pane = this.panes.values().find((other) => other.source === source && other.uri.path === uri.path) ?? {
      uri,
      text: result.text,
      source,
      anchorOffset,
    };
    // A queued task, so that a concurrent refresh cannot discard the pane before its tab exists.
    await this.enqueueTask(async () => {
      this.panes.add(pane);
      await openPaneEditor(pane.uri, vscode.ViewColumn.Beside, true);
    });
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async requestIR(source: vscode.TextDocument, offset: number): Promise<ScheduledIR | null> {
    const client = await this.server.getRunningClient();
    const params = client?.code2ProtocolConverter.asTextDocumentPositionParams(source, source.positionAt(offset));
    return client ? client.sendRequest<ScheduledIR | null>("ir-lsp/scheduledIR", params) : null;
  }

  private moveAnchors({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    for (const pane of this.panes.values().filter(({ source }) => source === document)) {
      let offset = pane.anchorOffset;
      for (const { rangeOffset, rangeLength, text } of contentChanges) {
        if (rangeOffset + rangeLength < offset) {
          offset += text.length - rangeLength;
        } else if (rangeOffset < offset) {
          offset = Math.min(offset, rangeOffset + text.trimEnd().length);
        }
      }
      pane.anchorOffset = getAnchorOffset(document, document.positionAt(offset).line);
    }
  }

  private enqueueTask(task: () => Promise<void>): Promise<void> {
    this.refreshQueue = this.refreshQueue.then(task).catch((error) => this.output.debug(String(error)));
    return this.refreshQueue;
  }

  private queueRefresh(): void {
    if (this.panes.size === 0 || this.isRefreshQueued) {
      return;
    }
    this.isRefreshQueued = true;
    void this.enqueueTask(async () => {
      this.isRefreshQueued = false;
      for (const pane of this.panes) {
        await this.refreshPane(pane);
      }
    });
  }

  private async refreshPane(pane: Pane): Promise<void> {
    const tab = findTab(pane.uri);
    if (!tab || pane.source.isClosed) {
      this.panes.delete(pane);
      return;
    }
    if (!tab.isActive) {
      return;
    }
    const result = await this.requestIR(pane.source, pane.anchorOffset);
    const text = result?.text ?? NO_STEP_TEXT;
    if (text !== pane.text) {
      pane.text = text;
      this.changeEmitter.fire(pane.uri);
    }
    const uri = result ? createPaneUri(result.title, pane.uri.query) : pane.uri;
    if (uri.path !== pane.uri.path) {
      // VS Code cannot rename a tab, so it is replaced.
      const previousUri = pane.uri;
      const editor = vscode.window.visibleTextEditors.find(({ document }) => isSameUri(document.uri, previousUri));
      const visibleRange = editor?.visibleRanges[0];
      pane.uri = uri;
      this.changeEmitter.fire(uri); // VS Code may have cached a document with this URI
      const newEditor = await openPaneEditor(uri, tab.group.viewColumn, tab.isPreview);
      if (visibleRange) {
        newEditor.revealRange(visibleRange, vscode.TextEditorRevealType.AtTop);
      }
      const previousTab = findTab(previousUri);
      if (previousTab) {
        await vscode.window.tabGroups.close(previousTab, true);
      }
    }
  }
}

/** The offset after the first non-blank character of `line`. A line break typed before or after the step leaves it. */
function getAnchorOffset(document: vscode.TextDocument, line: number): number {
  return document.offsetAt(new vscode.Position(line, document.lineAt(line).firstNonWhitespaceCharacterIndex + 1));
}

function createPaneUri(title: string, paneId: string): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: title.replace(/[\\/]/g, "\u2215"), query: paneId });
}

function isSameUri(first: vscode.Uri, second: vscode.Uri): boolean {
  return first.toString() === second.toString();
}

function findTab(uri: vscode.Uri): vscode.Tab | undefined {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return tabs.find(({ input }) => input instanceof vscode.TabInputText && isSameUri(input.uri, uri));
}

async function openPaneEditor(uri: vscode.Uri, viewColumn: vscode.ViewColumn, preview: boolean): Promise<vscode.TextEditor> {
  const document = await vscode.languages.setTextDocumentLanguage(await vscode.workspace.openTextDocument(uri), "python");
  return vscode.window.showTextDocument(document, { viewColumn, preview, preserveFocus: true });
}
