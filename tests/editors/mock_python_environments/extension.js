const vscode = require("vscode");

/** Selects the environment `selected` in each workspace root. */
exports.activate = () => ({
  getEnvironment: async (scope) => scope && { execInfo: { run: { executable: `${scope.fsPath}/selected/bin/python` } } },
  onDidChangeEnvironment: new vscode.EventEmitter().event,
});
