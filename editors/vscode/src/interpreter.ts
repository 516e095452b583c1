/** The interpreters selected in the Python Environments extension or the Python extension. Both are optional. */

import { EXTENSION_ID, PythonEnvironments } from "@vscode/python-environments";
import { PVSC_EXTENSION_ID, PythonExtension } from "@vscode/python-extension";
import * as vscode from "vscode";

export class InterpreterProvider implements vscode.Disposable {
  private readonly subscriptions = new Map<string, vscode.Disposable>();

  constructor(
    private readonly output: vscode.LogOutputChannel,
    private readonly onChange: () => void,
  ) {}

  /** The interpreter's path for the workspace root `scope`, or the global one if `scope` is undefined. */
  async getInterpreter(scope: vscode.Uri | undefined): Promise<string | undefined> {
    if (!vscode.workspace.isTrusted) {
      return undefined;
    }
    const logError = (error: unknown) => void this.output.warn(`Cannot get the selected interpreter: ${error}`);
    return (
      (await this.queryEnvironmentsExtension(scope).catch(logError)) ??
      (await this.queryPythonExtension(scope).catch(logError))
    );
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions.values()).dispose();
  }

  private async queryEnvironmentsExtension(scope: vscode.Uri | undefined): Promise<string | undefined> {
    // The extension exports no API while `python.useEnvironmentsExtension` is false.
    const api = vscode.extensions.getExtension(EXTENSION_ID) && (await PythonEnvironments.api());
    if (!api) {
      return undefined;
    }
    this.subscribeOnce(EXTENSION_ID, api.onDidChangeEnvironment);
    return (await api.getEnvironment(scope))?.execInfo.run.executable;
  }

  private async queryPythonExtension(scope: vscode.Uri | undefined): Promise<string | undefined> {
    if (!vscode.extensions.getExtension(PVSC_EXTENSION_ID)) {
      return undefined;
    }
    const { environments } = await PythonExtension.api();
    this.subscribeOnce(PVSC_EXTENSION_ID, environments.onDidChangeActiveEnvironmentPath);
    const environment = await environments.resolveEnvironment(environments.getActiveEnvironmentPath(scope));
    return environment?.executable.uri?.fsPath;
  }

  private subscribeOnce(extensionId: string, event: vscode.Event<unknown>): void {
    if (!this.subscriptions.has(extensionId)) {
      this.subscriptions.set(extensionId, event(this.onChange));
    }
  }
}
