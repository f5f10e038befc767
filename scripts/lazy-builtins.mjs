// An ES import of one of Node's own modules reads every export, and so loads all that the module keeps lazy: for
// `node:util` that is 30 ms. This plugin reads only the exports that are used, and the heavy modules only on a call.
import { isBuiltin } from "node:module";

const PREFIX = "\0builtin:";
const HEAVY = /^(child_process|fs\/promises|module|os|stream\/promises|timers\/promises|tty|v8)$/;

function sourceOf(kind, name) {
  const builtin = `/* @__PURE__ */ process.getBuiltinModule("${name}")`;
  if (kind === "require-call") {
    return `module.exports = ${HEAVY.test(name) ? `new Proxy({}, { get: (_, key) => ${builtin}[key] })` : builtin};`;
  }
  const bindings = Object.getOwnPropertyNames(process.getBuiltinModule(name))
    .filter((key) => /^[a-z]\w*$/i.test(key))
    .map((key, index) => {
      const deferred =
        HEAVY.test(name) && /^[a-z]/.test(key) && typeof process.getBuiltinModule(name)[key] === "function";
      const value = deferred
        ? `(...args) => ${builtin}.${key}(...args)`
        : `/* @__PURE__ */ Reflect.get(${builtin}, "${key}")`;
      return `const _${index} = ${value}; export { _${index} as ${key} };`;
    });
  return [`export default ${builtin};`, ...bindings].join("\n");
}

// Ids end up in variable names, so they must hold nothing of the folder that the build ran in.
const nameOf = (importer) => importer.replace(/^.*[\\/](node_modules|src)[\\/]/, "").replace(/\W/g, "_");

export const lazyBuiltins = {
  name: "lazy-builtins",
  // One copy for each importer, so that it lands in that importer's chunk.
  resolveId: (id, importer, { kind }) =>
    isBuiltin(id) ? PREFIX + [kind, id.replace("node:", ""), nameOf(importer), "js"].join(":") : null,
  load: (id) => (id.startsWith(PREFIX) ? sourceOf(...id.slice(PREFIX.length).split(":")) : null),
};
