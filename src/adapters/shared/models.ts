import type { Choice, ModelMatch } from "../../acpclient/adapter.js";
import { namedChoice, nearestLevel } from "./effort.js";
import { compareVersions, type ModelName, parseModelName, splitLevel } from "./model-name.js";

interface Offer extends Choice {
  /** What its label says, then its id: `gemini-pro-agent` is known only by its label, "Gemini 3.1 Pro (High)". */
  names: [ModelName, ...ModelName[]];
  version: number[];
  level?: string;
}

const DEFAULT_EFFORTS = new Map([
  ["flash", "medium"],
  ["pro", "high"],
]);
const MEANS_FLASH = /^(gemini|default)$/i;

/** Matches an id, a label or an alias such as `3.1 pro high`. The `effort` parameter beats a level in the alias. */
export function matchModel(
  { model, effort }: { model: string; effort?: string },
  offered: Choice[],
): ModelMatch | undefined {
  const offers = offered.map(describe);
  const { base, level } = splitLevel(model.trim(), "wanted");
  return (
    matchName(model, effort, offers) ??
    matchName(base, effort ?? level, offers) ??
    (MEANS_FLASH.test(base) ? matchName("flash", effort ?? level, offers) : undefined)
  );
}

function describe(choice: Choice): Offer {
  const label = splitLevel(choice.label, "offered");
  const id = splitLevel(choice.id, "offered");
  const names: Offer["names"] = [parseModelName(label.base), parseModelName(id.base)];
  if (id.base.includes("/")) names.push(parseModelName(withoutProvider(id.base)));
  const version = names.find((name) => name.version.length > 0)?.version ?? [];
  return { ...choice, names, version, level: id.level ?? label.level };
}

/** As in `anthropic/claude-opus-5`. */
function withoutProvider(id: string): string {
  return id.slice(id.lastIndexOf("/") + 1);
}

function matchName(name: string, effort: string | undefined, offers: Offer[]): ModelMatch | undefined {
  const exact = namedChoice(name, offers) ?? offers.find(({ id }) => withoutProvider(id) === name);
  if (exact && !(effort && exact.level)) return { id: exact.id, ...(effort && { effort }) };

  const wanted = exact ? { ...exact.names[0], version: exact.version } : parseModelName(name);
  const candidates = newestOf(wanted, offers);
  const usual = DEFAULT_EFFORTS.get(wanted.family);
  const atLevel = (level: string): Offer | undefined => nearestLevel(level, candidates, (offer) => offer.level);

  const asked = effort && atLevel(effort);
  // A model that comes at one level only has not met the wish.
  if (asked) return { id: asked.id, ...(candidates.length === 1 && asked.level !== effort && { effort }) };
  const chosen = exact ?? atLevel(usual ?? "medium") ?? candidates[0];
  if (!chosen) return undefined;
  if (effort) return { id: chosen.id, effort };
  return { id: chosen.id, ...(usual && !chosen.level && { defaultEffort: usual }) };
}

/** The offers of the wanted family, at the wanted version or else the newest. Plain ids come before previews. */
function newestOf({ family, version, brand }: ModelName, offers: Offer[]): Offer[] {
  if (!family && version.length === 0) return [];
  const matching = offers
    .filter((offer) => offer.names.some((name) => name.family === family))
    .filter((offer) => !brand || offer.names.every((name) => (name.brand ?? brand) === brand))
    .sort((a, b) => compareVersions(b.version, a.version) || a.id.length - b.id.length);
  const target = version.length > 0 ? version : (matching[0]?.version ?? []);
  return matching.filter((offer) => compareVersions(offer.version, target) === 0);
}
