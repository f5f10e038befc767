import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Hjson from "hjson";
import type { Wire } from "../../acpclient/adapter.js";
import { Refusal } from "../agent/peer.js";
import { browserFlow } from "./browser-flow.js";
import { TOKEN, TOKEN_FILES } from "./script.js";
import type { Server } from "./start-up.js";

export const AUTH_METHODS = [
  { id: "oauth-personal", name: "Log in with Google", description: "Log in with your Google account" },
  {
    id: "oauth-business",
    name: "Log in with Gemini Enterprise",
    description: "Log in with your Gemini Enterprise account",
  },
  { id: "gemini-api-key", name: "Gemini API key", description: "Use an API key with Gemini Developer API" },
  {
    id: "agent-platform",
    name: "Gemini Enterprise Agent Platform",
    description:
      "Use Gemini Enterprise Agent Platform (formerly Vertex AI) with Application Default Credentials or an API key",
  },
];

interface Settings {
  auth?: { type?: string };
  gcp?: { project?: string; location?: string };
}

const authRequired = (data: Wire): Refusal => new Refusal(-32000, "Authentication required", data);

/** The server's sign-in. It reads settings.json once, when it starts. */
export class Account {
  readonly #folder: string;
  readonly #settingsFile: string;
  /** Absent when the file cannot be parsed, and so must not be rewritten. */
  readonly #settings?: Settings;
  #type?: string;
  #givenKey?: string;
  #signedInHere = false;
  #loggedOut = false;

  constructor(private readonly server: Server) {
    this.#folder = join(server.home, "antigravity-acp");
    this.#settingsFile = join(this.#folder, "settings.json");
    try {
      const bytes = existsSync(this.#settingsFile) ? readFileSync(this.#settingsFile) : undefined;
      this.#settings = Hjson.parse(new TextDecoder().decode(bytes));
    } catch {}
    this.#type = canonical(this.#settings?.auth?.type);
  }

  get usesOAuth(): boolean {
    return this.#tokenFile !== undefined;
  }

  get #tokenFile(): string | undefined {
    const name = TOKEN_FILES[this.#type ?? ""];
    return name && join(this.#folder, name);
  }

  /** A missing key does not fail here, only in the next `session/new`. */
  async authenticate({ methodId, _meta: meta }: { methodId?: string; _meta?: Record<string, string> }): Promise<Wire> {
    const type = canonical(methodId);
    if (!type) {
      const missing = { loc: ["methodId"], msg: "field required", type: "value_error.missing" };
      throw new Refusal(-32602, "Invalid params", methodId ? { methodId } : { errors: [missing] });
    }
    this.#type = type;
    this.#loggedOut = false;
    if (this.server.newer) this.#givenKey = meta?.["api-key"] ?? meta?.apiKey ?? meta?.api_key;
    if (this.usesOAuth) await this.require();
    mkdirSync(this.#folder, { recursive: true });
    if (this.#settings) {
      const settings = { ...this.#settings, auth: { ...this.#settings.auth, type } };
      writeFileSync(this.#settingsFile, JSON.stringify(settings, null, 2));
    }
    return {};
  }

  logout(): Wire {
    for (const name of Object.values(TOKEN_FILES)) rmSync(join(this.#folder, name ?? ""), { force: true });
    this.#loggedOut = true;
    return {};
  }

  refuseIfLoggedOut(): void {
    if (this.#loggedOut) throw authRequired({ reason: "logged_out" });
  }

  /** With OAuth chosen and no working token, this does not fail: it blocks in the browser flow. */
  async require(): Promise<void> {
    this.refuseIfLoggedOut();
    const missing = this.#missing();
    if (missing) throw authRequired({ message: missing });
    const file = this.#tokenFile;
    const { token } = this.server.script;
    if (!file || this.#signedInHere || token === "keychain" || (token !== "dead" && existsSync(file))) return;
    await browserFlow(this.server, this.#type === "oauth-business", () => rmSync(file, { force: true }));
    mkdirSync(this.#folder, { recursive: true });
    writeFileSync(file, TOKEN, { mode: 0o600 });
    this.#signedInHere = true;
  }

  #missing(): string | undefined {
    const { env } = process;
    const { project, location } = this.#settings?.gcp ?? {};
    const inCloud = (env.GOOGLE_CLOUD_PROJECT || project) && (env.GOOGLE_CLOUD_LOCATION || location);
    switch (this.#type) {
      case "oauth-personal":
        return undefined;
      case "oauth-business":
        return project && location ? undefined : "oauth-business requires gcp.project/location in settings.json.";
      case "gemini-api-key":
        return env.GEMINI_API_KEY || this.#givenKey ? undefined : "gemini-api-key requires GEMINI_API_KEY env var.";
      case "agent-platform":
        return env.GOOGLE_API_KEY || inCloud
          ? undefined
          : "agent-platform requires GOOGLE_API_KEY, or a project and location.";
      default:
        return `No authentication method selected. Either call the \`authenticate\` method (supports oauth-personal, gemini-api-key, agent-platform), or set \`auth.type\` in settings.json (${this.#settingsFile}) to one of: oauth-personal, gemini-api-key (requires GEMINI_API_KEY env var), oauth-business (Gemini Enterprise; requires gcp.project/location), agent-platform (formerly 'vertex-ai', still accepted; requires GOOGLE_API_KEY, or a project and location from GOOGLE_CLOUD_PROJECT/GOOGLE_CLOUD_LOCATION or gcp.project/gcp.location with Application Default Credentials).`;
    }
  }
}

function canonical(type: unknown): string | undefined {
  return AUTH_METHODS.find(({ id }) => id === (type === "vertex-ai" ? "agent-platform" : type))?.id;
}
