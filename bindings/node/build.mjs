// Fills dist/ for `npm pack`. EXEAT_BUILT may name a folder that holds the command and the module already.

import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

/**
 * Standard output is npm's, for the tarball's name.
 * @param {string} program
 * @param {string[]} args
 */
function run(program, ...args) {
  execFileSync(program, args, { stdio: ["ignore", process.stderr, process.stderr] });
}

/** @returns {string} the folder, wherever Cargo's settings put it */
function buildWithCargo() {
  const args = "build --release --locked --package exeat --package exeat-node --lib --bins".split(" ");
  const messages = execFileSync("cargo", [...args, "--message-format=json-render-diagnostics"], {
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  const artifacts = messages.trim().split("\n");
  return dirname(artifacts.map((line) => JSON.parse(line).executable).find(Boolean));
}

const built = process.env.EXEAT_BUILT || buildWithCargo();
const tsc = "node_modules/.bin/tsc";
if (!existsSync(tsc)) {
  // The options of the `npm pack` that runs this are inherited.
  run("npm", "install", "--prefix=.", "--include=dev", "--no-dry-run", "--no-package-lock", "--no-audit", "--no-fund");
}

rmSync("dist", { recursive: true, force: true });
run(tsc);
copyFileSync(join(built, "exeat"), "dist/exeat");
copyFileSync(join(built, `libexeat_node.${process.platform === "darwin" ? "dylib" : "so"}`), "dist/exeat.node");
copyFileSync("../../LICENSE", "dist/LICENSE");
