import * as vscode from "vscode";
import { ScheduledIRView } from "./scheduledIR.ts";
import { Server } from "./server.ts";
import { SECTION } from "./settings.ts";

let activeServer: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("ir-lsp", { log: true });
  const server = (activeServer = new Server(output));
  const view = new ScheduledIRView(server, output);

  async function showScheduledIR(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (editor) {
      await view.showPane(editor);
    }
  }

  function handleConfigurationChange(event: vscode.ConfigurationChangeEvent): void {
    if (event.affectsConfiguration(SECTION)) {
      void server.applyConfiguration();
    }
  }

  context.subscriptions.push(
    output,
    view,
    vscode.commands.registerCommand("ir-lsp.showScheduledIR", showScheduledIR),
    vscode.commands.registerCommand("ir-lsp.restart", () => server.restart()),
    vscode.commands.registerCommand("ir-lsp.showOutput", () => output.show()),
    vscode.workspace.onDidChangeConfiguration(handleConfigurationChange),
    vscode.workspace.onDidChangeWorkspaceFolders(() => server.applyConfiguration()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
  );
  await server.restart();
}

export async function deactivate(): Promise<void> {
  await activeServer?.dispose();
}
