import { constants } from "node:os";
import { basename, join, relative } from "node:path";
import type { ResolvedAdapter, Site } from "../../adapter.js";
import { type Failure, failure, messageOf } from "../../errors.js";
import type { ToolCall } from "../../events.js";
import { entriesOf, isInside, placesOf } from "../../paths.js";
import { STOPPED_WRITE } from "../../permissions/audit.js";
import type { Layer } from "../../request.js";
import type { SandboxKind } from "../../result.js";
import { oneLine } from "../../text.js";
import type { Exit } from "../supervise.js";
import { HIDDEN_TEXT, layerFlags, privateHome, wallsCommand } from "./bubblewrap.js";
import type { Means } from "./choose.js";
import { MOST_FOLDERS, planted, setAside, surveyProject, surveyState } from "./guards.js";
import type { Plan } from "./plan.js";
import { REFUSED, runtimeCommand } from "./runtime.js";

const OPENS_WRITES = "Widen `allow`, or name the folder in `editFolders` or `sandbox.write`.";
const GO_WITHOUT = "To run without the sandbox, set `sandbox` to false.";
/** Only the end of a long output is searched for what a wall did. */
const SEARCHED_LENGTH = 1 << 16;

/** The walls around one agent's process: builds them, and words what they have stopped. */
export class Sandbox {
  readonly kind: SandboxKind;
  readonly #home: string | undefined;
  #stateSettings = new Map<string, number>();
  #inHome: string[] = [];

  constructor(
    private readonly means: Means,
    private readonly plan: Plan,
    private readonly resolved: ResolvedAdapter,
    private readonly site: Site,
    private readonly command: string[],
    private readonly layers: Layer[],
  ) {
    this.kind = means.kind;
    const needsHome = plan.isUnknown && means.bubblewrap && plan.walls.at(plan.home) === "shown" && plan.home !== "/";
    this.#home = needsHome ? privateHome(plan, resolved.adapter.name) : undefined;
  }

  get notice(): string | undefined {
    if (this.plan.survey.isWhole) return undefined;
    return `The sandbox looked for settings and .env files in the nearest ${MOST_FOLDERS} folders only. Name others in \`sandbox.hide\`.`;
  }

  /** The agent's command inside the walls, or a `guest` that runs beside it and leaves its private folders alone. */
  wrap(scratch: string, guest?: string[]): string[] {
    const { bubblewrap, runtime } = this.means;
    const layers = this.layers.flatMap((layer) => layerFlags(guest ? { ...layer, isBorrowed: true } : layer));
    const home = guest ? undefined : this.#home;
    const walls = bubblewrap
      ? [...wallsCommand(bubblewrap, this.plan, scratch, home), ...layers, "--chdir", this.site.cwd, "--"]
      : [];
    const limits = runtime ? runtimeCommand(runtime, this.plan.hosts, scratch, bubblewrap ? undefined : this.plan) : [];
    return [...walls, ...limits, ...(guest ?? this.command)];
  }

  /** How the agent itself ended. What starts it reports a signal as a shell does. */
  static exitOf({ code, signal }: Exit): Exit {
    const [name] = Object.entries(constants.signals).find(([, number]) => number + 128 === code) ?? [];
    return name ? { code: null, signal: name as NodeJS.Signals } : { code, signal };
  }

  /** False once a file has come that the walls would have hidden or guarded, or one of those was saved anew. */
  async isCurrent(): Promise<boolean> {
    const { roots, survey } = this.plan;
    const now = await surveyProject(roots, this.resolved.protectedPaths);
    return now.fingerprint === survey.fingerprint;
  }

  /** What the agent's own program has made by now is not its model's doing. */
  beforeTurn(): void {
    this.#stateSettings = surveyState(this.plan.state);
    this.#inHome = this.#home ? entriesOf(this.#home).map(({ name }) => name) : [];
  }

  /**
   * Sets aside the settings and hooks that were made during the turn, other than the `granted`, and returns notices.
   * With `isWatched`, the policy has judged all that the agent did, so whatever is new is somebody else's.
   */
  async afterTurn(isWatched: boolean, granted: string[]): Promise<string[]> {
    const { writable, survey, state, isUnknown, home } = this.plan;
    if (isWatched && !isUnknown) return [];
    const now = await surveyProject(writable, this.resolved.protectedPaths);
    const inProject = survey.isWhole ? planted(survey.guarded, now.guarded) : [];
    const made = [...inProject, ...(isWatched ? [] : planted(this.#stateSettings, surveyState(state)))];
    const notices = made
      .filter((path) => !granted.some((file) => isInside(path, file)) && !writable.some((root) => isInside(path, root)))
      .map((path) => {
        const why = `${path} was made during the turn, and a later run would obey it`;
        try {
          return `${why}. The sandbox renamed it to ${basename(setAside(path))}. To allow it, name it in \`editFolders\`.`;
        } catch (error) {
          return `${why}. Remove it yourself: ${messageOf(error)}`;
        }
      });
    const added = entriesOf(this.#home ?? "").filter((entry) => !this.#inHome.includes(entry.name));
    const strays = added.filter((entry) => !entry.name.startsWith(".") || (!isWatched && entry.isFile()));
    const kept = ({ name }: { name: string }): string =>
      `The sandbox kept ${join(home, name)} out of your home folder, in ${this.#home}. ${OPENS_WRITES}`;
    return [...notices, ...strays.map(kept)];
  }

  /** Whether what the agent writes to this file is there outside the sandbox too. */
  keeps(file: string): boolean {
    return placesOf(file, this.site.cwd).every((place) => this.plan.walls.at(place) === "write");
  }

  /** What a wall did to a call that has ended, as far as the call shows it. */
  explainCall({ kind, title, input, output = "", paths, status }: ToolCall, isEdit: boolean): string | undefined {
    // A command that ran in a terminal has its long lines broken.
    const said = output.slice(-SEARCHED_LENGTH).replace(/^(.{80})(?<! {2})\n/gm, "$1");
    const barred = isEdit ? paths.find((path) => !this.keeps(path)) : undefined;
    if (barred && status === "completed")
      return `What the agent wrote to ${barred} stayed in the sandbox. ${OPENS_WRITES}`;
    if (barred) return `The sandbox keeps ${barred} read-only. ${OPENS_WRITES}`;
    // A file that is read, or a search's findings, may well speak of such things.
    const isCommand = kind === "execute";
    if (isEdit || !(isCommand || status === "failed" || said.includes(HIDDEN_TEXT))) return undefined;
    const line = said
      .split("\n")
      .find((one) => STOPPED_WRITE.test(one) && !/^([-+ ]|\S+:\d+:\s*\S+ .*[;{]$)/.test(one));
    if (line) return `The sandbox stopped a write: "${oneLine(line, 300)}". ${OPENS_WRITES}`;
    const { home, walls } = this.plan;
    const text = [title, ...paths, JSON.stringify(input), said].join(" ");
    const formsOf = (path: string): string[] => [path, `~/${relative(home, path)}`, `HOME/${relative(home, path)}`];
    const isNamed = (path: string): boolean =>
      formsOf(path).some((form) => text.includes(form)) ||
      (said.includes(HIDDEN_TEXT) && text.includes(basename(path)));
    const hidden = walls.pathsWith("hidden").find(isNamed) ?? /\/(var\/)?run\/[\w./-]*\.sock\b/.exec(said)?.[0];
    return hidden && `The sandbox hides ${hidden}. To show it, name it in \`readFolders\` or \`sandbox.read\`.`;
  }

  noticeInLog(line: string): string | undefined {
    return this.plan.hosts && line.startsWith(REFUSED)
      ? `${line}. To allow it, add the host to \`sandbox.network\`.`
      : undefined;
  }

  /** A failure that the walls may have caused says what opens them. */
  explainFailure(reason: Failure, stderr: string, isAtStart: boolean): Failure {
    const complaint = isAtStart ? /^bwrap: (.*)/m.exec(stderr)?.[1] : undefined;
    if (complaint?.startsWith("execvp")) {
      const hint = `Check that the file exists and is an executable program. ${GO_WITHOUT}`;
      return failure("not_installed", `Could not start ${complaint.slice("execvp ".length)}`, hint);
    }
    if (complaint) return failure("sandbox_unavailable", `The sandbox could not be built: ${complaint}`, GO_WITHOUT);
    const line = `${reason.message}\n${isAtStart ? stderr : ""}`.split("\n").find((one) => STOPPED_WRITE.test(one));
    const isSuspect =
      reason.code === "auth_required" || (isAtStart && /^(crashed|timeout|agent_error)$/.test(reason.code));
    if (!line && !isSuspect) return reason;
    const cause = line
      ? `The sandbox stopped a write ("${oneLine(line, 300)}"): name the folder in \`sandbox.write\`.`
      : "If it works outside the sandbox, it needs something that is kept from it, such as the system's keyring.";
    return failure(reason.code, reason.message, `${reason.hint} ${cause} ${GO_WITHOUT}`, reason);
  }
}
