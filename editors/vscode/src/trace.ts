/** Makes `ir-lsp.trace.server` sufficient: the language client traces only to a channel whose log level is Trace. */

import * as vscode from "vscode";
import { SECTION } from "./settings.ts";

/** A view of `output` that reports the level Trace while the setting is on, and writes traces at the level Info. */
export function createTraceChannel(output: vscode.LogOutputChannel): vscode.LogOutputChannel {
  function getLogLevel(): vscode.LogLevel {
    const isEnabled = vscode.workspace.getConfiguration(SECTION).get("trace.server", "off") !== "off";
    return isEnabled ? vscode.LogLevel.Trace : output.logLevel;
  }

  return {
    ...output,
    get logLevel() {
      return getLogLevel();
    },
    onDidChangeLogLevel(listener) {
      const notifyListener = () => listener(getLogLevel());
      return vscode.Disposable.from(
        output.onDidChangeLogLevel(notifyListener),
        vscode.workspace.onDidChangeConfiguration((event) => {
          if (event.affectsConfiguration(`${SECTION}.trace.server`)) {
            notifyListener();
          }
        }),
      );
    },
    trace: (message) => output.info(message),
    dispose() {}, // `output` belongs to the caller
  };
}
