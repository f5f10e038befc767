import type { Wire } from "../../acpclient/adapter.js";
import { Refusal } from "../agent/peer.js";
import type { Session } from "../agent/session.js";

interface Model {
  /** With the effort inside it. */
  id: string;
  /** The bare id, which releases from 1.4 on offer in its place. */
  family: string;
  familyName: string;
  effort: string;
}

const MODES = [
  { id: "default", name: "Default", description: "Default permission prompt flow" },
  { id: "auto_edit", name: "Auto Edit", description: "Auto-approve file edit tools" },
  { id: "yolo", name: "YOLO", description: "Auto-approve all tools" },
];

const capital = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);
const nameOf = (model: Model): string => `${model.familyName} (${capital(model.effort)})`;

function modelsFor(oauth: boolean): Model[] {
  const family = (version: string, line: string, efforts: string[]): Model[] =>
    efforts.map((effort) => ({
      id: oauth && line === "pro" && effort === "high" ? "gemini-pro-agent" : `gemini-${version}-${line}-${effort}`,
      family: `gemini-${version}-${line}`,
      familyName: `Gemini ${version} ${capital(line)}`,
      effort,
    }));
  const flashes = ["3.8", "3.7", "3.6", ...(oauth ? [] : ["3.5"])];
  return [
    ...flashes.flatMap((version) => family(version, "flash", ["high", "medium", "low"])),
    ...family("3.1", "pro", ["high", "low"]),
  ];
}

/** The models and modes of one session. `settings.model` always holds the full id. */
export class Choices {
  readonly #models: Model[];
  #current!: Model;

  constructor(
    private readonly settings: Session["settings"],
    oauth: boolean,
    private readonly newer: boolean,
  ) {
    this.#models = modelsFor(oauth);
    const preferred = this.#models.find(({ id }) => id === process.env.AGY_ACP_DEFAULT_MODEL);
    this.#choose(preferred ?? (this.#models[0] as Model));
    settings.mode = "default";
  }

  set(configId: string, value: string): void {
    if (configId === "model") this.#choose(this.#find(value));
    else if (configId === "mode" && MODES.some(({ id }) => id === value)) this.settings.mode = value;
    else {
      const sibling = this.#siblings(this.#current.family).find(({ effort }) => effort === value);
      if (!this.newer || configId !== "thinking_level" || !sibling)
        throw new Refusal(-32602, "Invalid params", { configId, value });
      this.#choose(sibling);
    }
  }

  /** The fields that every reply which opens a session has. */
  state(): Wire {
    const availableModels = this.#models.map((model) => ({
      modelId: model.id,
      name: nameOf(model),
      description: nameOf(model),
    }));
    return {
      modes: { currentModeId: this.settings.mode, availableModes: MODES },
      models: { currentModelId: this.#current.id, availableModels },
      configOptions: this.configOptions(),
    };
  }

  configOptions(): Wire[] {
    const select = (id: string, name: string, category: string, currentValue: unknown, pairs: string[][]): Wire => {
      const options = [...new Map(pairs as [string, string][])].map(([value, name]) => ({ value, name }));
      return { id, name, category, type: "select", currentValue, options };
    };
    const offer = (model: Model): string[] =>
      this.newer ? [model.family, model.familyName] : [model.id, nameOf(model)];
    const levels = this.#siblings(this.#current.family).map(({ effort }) => [effort, capital(effort)]);
    return [
      select("model", "Model", "model", offer(this.#current)[0], this.#models.map(offer)),
      select(
        "mode",
        "Session Mode",
        "mode",
        this.settings.mode,
        MODES.map(({ id, name }) => [id, name]),
      ),
      ...(this.newer
        ? [select("thinking_level", "Thinking Level", "thought_level", this.#current.effort, levels.reverse())]
        : []),
    ];
  }

  #siblings(family: string): Model[] {
    return this.#models.filter((model) => model.family === family);
  }

  #find(modelId: string): Model {
    const siblings = this.newer ? this.#siblings(modelId) : [];
    const found =
      this.#models.find(({ id }) => id === modelId) ??
      siblings.find(({ effort }) => effort === this.#current.effort) ??
      siblings[0];
    if (found) return found;
    const message = `Model '${modelId}' is not available for the current authentication method.`;
    throw new Refusal(-32602, message, { modelId, availableModels: this.#models.map(({ id }) => id) });
  }

  #choose(model: Model): void {
    this.#current = model;
    Object.assign(this.settings, { model: model.id, effort: model.effort });
  }
}
