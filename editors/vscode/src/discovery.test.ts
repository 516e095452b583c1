import * as assert from "node:assert/strict";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { after, test } from "node:test";
import { createLaunchCommand, type DiscoveryOptions, findExecutable } from "./discovery.ts";

const temporaryDirectory = fs.mkdtempDisposableSync(path.join(os.tmpdir(), "ir-lsp-"));
after(() => temporaryDirectory.remove());

const resolvePath = (relativePath: string) => path.join(temporaryDirectory.path, relativePath);
const getSiblingInterpreter = (executable: string) => path.join(executable, "../python");
const createSearchPath = (...executables: string[]) => executables.map((file) => path.dirname(file)).join(path.delimiter);

function createExecutable(relativePath: string): string {
  const executable = resolvePath(relativePath);
  fs.mkdirSync(path.dirname(executable), { recursive: true });
  fs.writeFileSync(executable, "", { mode: 0o755 });
  return executable;
}

const globalExecutable = createExecutable("usr/bin/ir-lsp");
const projectExecutable = createExecutable("project/.venv/bin/ir-lsp");
const otherExecutable = createExecutable("opt/bin/ir-lsp");

/** The executable, or the error message. */
function runDiscovery(overrides: Partial<DiscoveryOptions>): string {
  const result = findExecutable({
    configuredPath: "",
    interpreters: [],
    searchPath: createSearchPath(globalExecutable),
    workspaceRoots: [resolvePath("empty"), resolvePath("project")],
    isTrusted: true,
    platform: "linux",
    ...overrides,
  });
  return "executable" in result ? result.executable : result.error;
}

test("the setting takes precedence over the interpreters, and they over PATH", () => {
  const interpreters = [resolvePath("bare/python"), getSiblingInterpreter(projectExecutable)];
  assert.equal(runDiscovery({ configuredPath: otherExecutable, interpreters }), otherExecutable);
  assert.equal(runDiscovery({ interpreters }), projectExecutable);
  assert.equal(runDiscovery({ interpreters: interpreters.slice(0, 1) }), globalExecutable);
});

test("the setting may be a command name, or relative to any workspace root", () => {
  assert.equal(runDiscovery({ configuredPath: "ir-lsp" }), globalExecutable);
  assert.equal(runDiscovery({ configuredPath: ".venv/bin/ir-lsp" }), projectExecutable);
  assert.equal(runDiscovery({ configuredPath: "${workspaceFolder}/.venv/bin/ir-lsp" }), projectExecutable);
});

test("an error names the path that was searched", () => {
  assert.match(runDiscovery({ searchPath: "" }), /on PATH\. Install it/);
  assert.match(runDiscovery({ configuredPath: "missing" }), /^No executable missing on PATH/);
  assert.ok(runDiscovery({ configuredPath: "bin/missing" }).includes(resolvePath("project/bin/missing")));
});

test("an untrusted workspace cannot select the executable", () => {
  const isTrusted = false;
  assert.equal(runDiscovery({ isTrusted, interpreters: [getSiblingInterpreter(otherExecutable)] }), globalExecutable);
  const searchPath = createSearchPath(projectExecutable, globalExecutable);
  assert.equal(runDiscovery({ isTrusted, searchPath }), globalExecutable);
  assert.match(runDiscovery({ isTrusted, configuredPath: ".venv/bin/ir-lsp" }), /Trust the workspace/);
  fs.symlinkSync(projectExecutable, resolvePath("link"));
  assert.match(runDiscovery({ isTrusted, configuredPath: resolvePath("link") }), /Trust the workspace/);
});

test("on Windows, a .cmd shim is found and started through the shell", () => {
  createExecutable("R&D shims/ir-lsp");
  const shim = createExecutable("R&D shims/ir-lsp.cmd");
  assert.equal(runDiscovery({ platform: "win32", searchPath: createSearchPath(shim) }), shim);
  assert.equal(runDiscovery({ platform: "win32", configuredPath: shim }), shim);
  const { command, options } = createLaunchCommand(shim, "win32");
  assert.deepEqual([command, options.shell, options.env?.IR_LSP_EXECUTABLE], ['"%IR_LSP_EXECUTABLE%" server', true, shim]);
  assert.equal(createLaunchCommand("ir-lsp.exe", "win32").options.shell, undefined);
});
