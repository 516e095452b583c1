/** Shows the current configuration problems in the status bar. Unlike a notification, the item can be removed. */

import * as vscode from "vscode";
import { openSettings, SECTION } from "./settings.ts";

const SHOW_ACTIONS_COMMAND = "ir-lsp.showProblemActions";
const MAX_TEXT_LENGTH = 90;

export class ProblemStatus implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("ir-lsp.problems", vscode.StatusBarAlignment.Left);
  private readonly command = vscode.commands.registerCommand(SHOW_ACTIONS_COMMAND, () => this.showActions());
  private messages: string[] = [];
  private settingKey: string | undefined;

  constructor(private readonly output: vscode.LogOutputChannel) {
    this.item.name = "ir-lsp";
    this.item.command = SHOW_ACTIONS_COMMAND;
  }

  /** Replaces the displayed problems. `settingKey` is the setting at which "Open Settings" opens. */
  setProblems(severity: "error" | "warning", messages: string[], settingKey?: string): void {
    for (const message of new Set(messages).difference(new Set(this.messages))) {
      this.output[severity === "error" ? "error" : "warn"](message);
    }
    this.messages = messages;
    this.settingKey = settingKey;
    if (messages.length === 0) {
      this.item.hide();
      return;
    }
    const summary = messages.join("; ");
    const text = summary.length > MAX_TEXT_LENGTH ? `${summary.slice(0, MAX_TEXT_LENGTH)}…` : summary;
    this.item.text = `$(${severity}) ${SECTION}: ${escapeIcons(text)}`;
    this.item.tooltip = messages.join("\n");
    this.item.backgroundColor = new vscode.ThemeColor(`statusBarItem.${severity}Background`);
    this.item.show();
  }

  clearProblems(): void {
    this.setProblems("warning", []);
  }

  dispose(): void {
    this.item.dispose();
    this.command.dispose();
  }

  private async showActions(): Promise<void> {
    const actions = [
      { label: "Open Settings", run: () => openSettings(this.settingKey) },
      { label: "Restart Server", run: () => vscode.commands.executeCommand("ir-lsp.restart") },
      { label: "Show Output", run: () => this.output.show() },
    ];
    await (await vscode.window.showQuickPick(actions, { title: this.messages.join("; ") }))?.run();
  }
}

function escapeIcons(text: string): string {
  return text.replaceAll("$(", () => "\\$(");
}
