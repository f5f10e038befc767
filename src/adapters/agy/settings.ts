import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Site } from "../../acpclient/adapter.js";
import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { oneLine } from "../../acpclient/text.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { profileFolder } from "../shared/sign-in.js";

/** What Antigravity's server keeps in its settings.json. A missing file gives no values. */
export interface AgySettings {
  /** Holds the settings and the stored tokens. */
  folder: string;
  file: string;
  authType?: string;
  project?: string;
  location?: string;
}

export function agySettingsFile(site: Site): string {
  return join(profileFolder(site, "GEMINI_HOME", ".gemini"), "antigravity-acp", "settings.json");
}

/** Throws `auth_required` for a file that cannot be read, as the server then has no sign-in method either. */
export async function readAgySettings(site: Site): Promise<AgySettings> {
  const file = agySettingsFile(site);
  const folder = dirname(file);
  try {
    const text = new TextDecoder().decode(readFileSync(file));
    const { auth, gcp } = asWire((await import("hjson")).default.parse(text));
    const type = textOf(asWire(auth).type);
    return {
      folder,
      file,
      authType: type === "vertex-ai" ? "agent-platform" : type,
      project: textOf(asWire(gcp).project),
      location: textOf(asWire(gcp).location),
    };
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ENOENT") return { folder, file };
    const hint = `Mend ${file}, or delete it and run \`subagent login agy\`.`;
    throw new SubagentError("auth_required", `Cannot read ${file}: ${oneLine(messageOf(cause))}`, hint, { cause });
  }
}

/** A project may be given by its number. */
function textOf(value: unknown): string | undefined {
  return typeof value === "number" ? String(value) : asString(value)?.trim() || undefined;
}
