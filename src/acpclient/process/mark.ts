// A tree's mark is a long random number that its processes inherit: in the name of a variable and, on Linux, as the
// limit on file locks. The kernel ignores that limit, and unlike a variable it survives `env -i`.

export function newMark(): string {
  return String(1e14 + Math.floor(Math.random() * 9e14));
}

/** Each tree has a name of its own, so that the marks of nested agents add up. */
export function markVariable(mark: string): string {
  return `ACP_SUBAGENTS_TREE_${mark}`;
}
