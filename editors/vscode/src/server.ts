/** Starts, configures and stops the language server. */

import * as path from "node:path";
import * as vscode from "vscode";
import {
  type ConfigurationItem,
  DidChangeConfigurationNotification,
  LanguageClient,
  type StaticFeature,
} from "vscode-languageclient/node";
import { createLaunchCommand, type DiscoveryResult, findExecutable } from "./discovery.ts";
import { InterpreterProvider } from "./interpreter.ts";
import { getServerSettings, SECTION } from "./settings.ts";
import { ProblemStatus } from "./status.ts";
import { createTraceChannel } from "./trace.ts";

const DOCUMENT_SELECTOR = ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ scheme, language: "python" }));

const EXPERIMENTAL_CAPABILITIES: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { [SECTION]: { diagnosticsInHover: true, settingsProblems: true } };
  },
  initialize() {},
  getState: () => ({ kind: "static" }),
  clear() {},
};

export class Server {
  private client: LanguageClient | undefined;
  private executable: string | undefined;
  private taskQueue: Promise<void> = Promise.resolve();
  private readonly interpreterProvider: InterpreterProvider;
  private readonly status: ProblemStatus;
  private readonly analysisEmitter = new vscode.EventEmitter<void>();
  /** Fires when the server publishes diagnostics, which it does after each analysis. */
  readonly onDidAnalyze = this.analysisEmitter.event;

  constructor(private readonly output: vscode.LogOutputChannel) {
    this.interpreterProvider = new InterpreterProvider(output, () => void this.applyConfiguration());
    this.status = new ProblemStatus(output);
  }

  restart(): Promise<void> {
    return this.enqueueTask(async () => this.replaceClient(await this.discoverExecutable()));
  }

  /** Restarts the server if the configuration selects another executable, and otherwise has it request the settings. */
  applyConfiguration(): Promise<void> {
    return this.enqueueTask(async () => {
      const result = await this.discoverExecutable();
      if (this.client?.isRunning() && "executable" in result && result.executable === this.executable) {
        await this.client.sendNotification(DidChangeConfigurationNotification.type, { settings: null });
      } else {
        await this.replaceClient(result);
      }
    });
  }

  /** The running client. If there is none, starting it is retried once. */
  async getRunningClient(): Promise<LanguageClient | undefined> {
    await this.taskQueue;
    if (!this.client?.isRunning()) {
      await this.restart();
    }
    return this.client;
  }

  async dispose(): Promise<void> {
    this.interpreterProvider.dispose();
    await this.enqueueTask(() => this.stopClient());
    this.status.dispose();
  }

  /** Runs tasks sequentially, so that concurrent restarts cannot leave two server processes. */
  private enqueueTask(task: () => Promise<void>): Promise<void> {
    this.taskQueue = this.taskQueue.then(task).catch((error) => this.output.error(String(error)));
    return this.taskQueue;
  }

  private async discoverExecutable(): Promise<DiscoveryResult> {
    const rootUris = (vscode.workspace.workspaceFolders ?? []).map((root) => root.uri);
    const scopes = rootUris.length > 0 ? rootUris : [undefined];
    const interpreters = await Promise.all(scopes.map((scope) => this.interpreterProvider.getInterpreter(scope)));
    return findExecutable({
      configuredPath: vscode.workspace.getConfiguration(SECTION).get("path", ""),
      interpreters: interpreters.filter((interpreter) => interpreter !== undefined),
      searchPath: process.env.PATH ?? "",
      workspaceRoots: rootUris.map((uri) => uri.fsPath),
      isTrusted: vscode.workspace.isTrusted,
      platform: process.platform,
    });
  }

  private async replaceClient(result: DiscoveryResult): Promise<void> {
    await this.stopClient();
    if ("error" in result) {
      this.status.setProblems("error", [result.error], "path");
      return;
    }
    this.status.clearProblems();
    this.output.info(`Starting ${result.executable}`);
    const client = this.createClient(result.executable);
    try {
      await client.start();
    } catch (error) {
      this.status.setProblems("error", [`Cannot start ${result.executable}: ${error}`], "path");
      return;
    }
    this.client = client;
    this.executable = result.executable;
  }

  private createClient(executable: string): LanguageClient {
    const launchCommand = createLaunchCommand(executable, process.platform);
    // A launcher such as pyenv's reads configuration from its working directory.
    const cwd = vscode.workspace.isTrusted ? undefined : path.dirname(executable);
    const client = new LanguageClient(
      SECTION,
      "ir-lsp",
      { ...launchCommand, options: { ...launchCommand.options, cwd } },
      {
        documentSelector: DOCUMENT_SELECTOR,
        outputChannel: this.output,
        traceOutputChannel: createTraceChannel(this.output),
        markdown: { supportHtml: true },
        middleware: {
          workspace: { configuration: ({ items }) => Promise.all(items.map((item) => this.getSettings(item))) },
          handleDiagnostics: (uri, diagnostics, next) => {
            next(uri, diagnostics);
            this.analysisEmitter.fire();
          },
        },
      },
    );
    client.registerFeature(EXPERIMENTAL_CAPABILITIES);
    client.onNotification("ir-lsp/settingsProblems", ({ problems }: { problems: string[] }) =>
      this.status.setProblems("warning", problems),
    );
    return client;
  }

  private async getSettings({ scopeUri }: ConfigurationItem): Promise<object> {
    const scope = scopeUri ? vscode.Uri.parse(scopeUri) : undefined;
    return getServerSettings(scope, await this.interpreterProvider.getInterpreter(scope));
  }

  private async stopClient(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error) => this.output.warn(String(error)));
  }
}
