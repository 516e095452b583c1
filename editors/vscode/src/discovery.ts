/** Finds the `ir-lsp` executable. It does not depend on VS Code, and starts no process. */

import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";

export interface DiscoveryOptions {
  /** The setting `ir-lsp.path`; empty if unset. */
  configuredPath: string;
  /** The selected Python interpreters, in the order of `workspaceRoots`. */
  interpreters: string[];
  /** The value of `PATH`. */
  searchPath: string;
  workspaceRoots: string[];
  isTrusted: boolean;
  platform: NodeJS.Platform;
}

export type DiscoveryResult = { executable: string } | { error: string };

export interface LaunchCommand {
  command: string;
  args: string[];
  options: { shell?: boolean; env?: NodeJS.ProcessEnv };
}

const WINDOWS_EXTENSIONS = [".exe", ".cmd", ".bat"];

export function findExecutable(options: DiscoveryOptions): DiscoveryResult {
  const { configuredPath, workspaceRoots, isTrusted, platform } = options;
  const candidates = listCandidates(options);
  const installed = candidates.flatMap((file) => addExtensions(file, platform)).filter(isExecutable);
  const executable = installed.find((file) => isTrusted || !workspaceRoots.some((root) => isInside(file, root)));
  if (executable) {
    return { executable };
  }
  if (installed.length > 0) {
    return { error: `${installed[0]} is inside this workspace. Trust the workspace, or install ir-lsp elsewhere.` };
  }
  if (configuredPath) {
    const location = isCommandName(configuredPath) ? `${configuredPath} on PATH` : candidates.join(" or ");
    return { error: `No executable ${location}. Correct or clear the setting ir-lsp.path.` };
  }
  return {
    error: "No ir-lsp executable beside the selected Python interpreter or on PATH. Install it, or set ir-lsp.path.",
  };
}

/** Node.js starts a batch file only through cmd.exe, which would interpret `&` and `%` in a literal path. */
export function createLaunchCommand(executable: string, platform: NodeJS.Platform): LaunchCommand {
  if (platform === "win32" && /\.(cmd|bat)$/i.test(executable)) {
    // The second variable stops cmd.exe from resolving the commands of the batch file in the working directory.
    const env = { ...process.env, IR_LSP_EXECUTABLE: executable, NoDefaultCurrentDirectoryInExePath: "1" };
    return { command: '"%IR_LSP_EXECUTABLE%" server', args: [], options: { shell: true, env } };
  }
  return { command: executable, args: ["server"], options: {} };
}

function listCandidates(options: DiscoveryOptions): string[] {
  const { configuredPath, interpreters, searchPath, workspaceRoots, isTrusted } = options;
  const searchDirectories = searchPath.split(path.delimiter).filter((directory) => path.isAbsolute(directory));
  if (!configuredPath) {
    // The workspace can select the interpreter. On Windows, conda installs executables in `Scripts` beside it.
    const interpreterDirectories = (isTrusted ? interpreters : []).map((interpreter) => path.dirname(interpreter));
    const scriptDirectories = interpreterDirectories.flatMap((directory) => [directory, path.join(directory, "Scripts")]);
    return [...scriptDirectories, ...searchDirectories].map((directory) => path.join(directory, "ir-lsp"));
  }
  if (isCommandName(configuredPath)) {
    return searchDirectories.map((directory) => path.join(directory, configuredPath));
  }
  const expandedPath = configuredPath.replace(/^~(?=[\\/])/, () => os.homedir());
  const baseDirectories = workspaceRoots.length > 0 ? workspaceRoots : [os.homedir()];
  const resolvePath = (base: string) => path.resolve(base, expandedPath.replace("${workspaceFolder}", () => base));
  return [...new Set(baseDirectories.map(resolvePath))];
}

function isCommandName(file: string): boolean {
  return path.basename(file) === file;
}

/** Windows cannot start a file without an extension, such as the shell script that pyenv installs beside its shim. */
function addExtensions(file: string, platform: NodeJS.Platform): string[] {
  const needsExtension = platform === "win32" && !WINDOWS_EXTENSIONS.includes(path.extname(file).toLowerCase());
  return needsExtension ? WINDOWS_EXTENSIONS.map((extension) => file + extension) : [file];
}

function isExecutable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Whether `directory` contains `file`, before or after resolving symbolic links. */
function isInside(file: string, directory: string): boolean {
  const isDescendant = (child: string, parent: string) => {
    const relativePath = path.relative(parent, child);
    return relativePath.split(path.sep)[0] !== ".." && !path.isAbsolute(relativePath);
  };
  return (
    isDescendant(file, directory) ||
    (fs.existsSync(directory) && isDescendant(fs.realpathSync(file), fs.realpathSync(directory)))
  );
}
