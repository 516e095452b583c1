/** The settings that are sent to the server. */

import * as vscode from "vscode";

export const SECTION = "ir-lsp";

const KEYS = ["tvmVersion", "python", "renderLevel", "select", "ignore", "severities", "exclude", "copyPragmas", "hints"];

/** The settings of the workspace root `scope`. An unset or empty one is null, so that pyproject.toml applies. */
export function getServerSettings(scope: vscode.Uri | undefined, interpreter: string | undefined): object {
  const configuration = vscode.workspace.getConfiguration(SECTION, scope);
  const settings = Object.fromEntries(KEYS.map((key) => [key, getExplicitValue(configuration, key)]));
  return { ...settings, defaultPython: interpreter ?? null };
}

/** Opens the Settings editor at `key`, or at all of the extension's settings, in the tab that defines the value. */
export async function openSettings(key = ""): Promise<void> {
  const configuration = vscode.workspace.getConfiguration(SECTION);
  const isInWorkspace = (key ? [key] : KEYS).some((name) => configuration.inspect(name)?.workspaceValue !== undefined);
  // In a remote window, the User tab omits settings of the scope `machine-overridable`.
  const userCommand = vscode.env.remoteName && key ? "openRemoteSettings" : "openGlobalSettings";
  const command = isInWorkspace ? "openWorkspaceSettings" : userCommand;
  await vscode.commands.executeCommand(`workbench.action.${command}`, { query: `${SECTION}.${key}` });
}

function getExplicitValue(configuration: vscode.WorkspaceConfiguration, key: string): unknown {
  const levels = configuration.inspect(key);
  const value = configuration.get(key);
  const isUnset = (levels?.workspaceFolderValue ?? levels?.workspaceValue ?? levels?.globalValue) === undefined;
  return isUnset || ['""', "[]", "{}"].includes(JSON.stringify(value)) ? null : value;
}
