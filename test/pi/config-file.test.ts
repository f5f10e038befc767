import assert from "node:assert/strict";
import { lstatSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readConfig, updateConfig } from "../../src/pi/host/config-file.js";
import { sandbox } from "../support/sandbox.js";

test("a file reads the same with a BOM, CRLF and blank lines, and a blank one is empty", () => {
  const file = join(sandbox().cwd, "config.json");
  writeFileSync(file, '\ufeff\r\n{\r\n\r\n"mode": "off"\r\n}\r\n\r\n');
  assert.deepEqual(readConfig(file), { mode: "off" });
  writeFileSync(file, "\n");
  assert.deepEqual(readConfig(file), {});
});

test("an update keeps the other keys, the file's mode, and a link to it", () => {
  const [file, link] = ["dotfiles.json", "config.json"].map((name) => join(sandbox().cwd, name));
  writeFileSync(file, '{"other": 1}', { mode: 0o600 });
  symlinkSync(file, link);
  updateConfig(link, { mode: "off" });
  assert.deepEqual(readConfig(file), { version: 1, other: 1, mode: "off" });
  assert.deepEqual([lstatSync(link).isSymbolicLink(), statSync(file).mode & 0o777], [true, 0o600]);
});
