import { existsSync, lstatSync, realpathSync } from "node:fs";
import { dirname } from "node:path";

/**
 * What holds at a path and below it.
 * - `empty`: a private, writable folder in place of the real one.
 * - `cache`: writable, but nothing that is written reaches the real one.
 * - `shown`: read-only, in a place that would otherwise be empty or hidden.
 * - `guarded`: read-only, in a place that would otherwise be writable.
 * - `cleaned`: a file that is shown without its credentials.
 */
export type Access = "write" | "shown" | "guarded" | "hidden" | "empty" | "cache" | "cleaned";

/** The file system as an agent may see it. The nearest path above decides, and with none it is read-only. */
export class Walls {
  readonly #access = new Map<string, Access>();

  /** Parents before their children. */
  get entries(): [string, Access][] {
    return [...this.#access].sort(([first], [second]) => first.length - second.length);
  }

  pathsWith(...kinds: Access[]): string[] {
    return this.entries.flatMap(([path, access]) => (kinds.includes(access) ? path : []));
  }

  at(path: string): Access {
    return this.#access.get(path) ?? (dirname(path) === path ? "shown" : this.at(dirname(path)));
  }

  /** Takes the places that exist, with their links followed, where one of `where` holds or with none wherever. */
  set(paths: string[], access: Access, ...where: Access[]): void {
    for (const place of realPlaces(paths)) {
      if (where.length === 0 || where.includes(this.at(place))) this.#access.set(place, access);
    }
  }

  /** Makes a path lead where it does outside, although it starts in an empty folder. */
  show(path: string): void {
    if (this.at(path) !== "empty" || !existsSync(path) || this.#access.has(path)) return;
    this.#access.set(path, "shown");
    if (lstatSync(path).isSymbolicLink()) this.show(realpathSync.native(path));
  }
}

export function realPlaces(paths: string[]): string[] {
  return paths.filter((path) => existsSync(path)).map((path) => realpathSync.native(path));
}
