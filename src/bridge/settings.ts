import type { SessionConfigOption, SessionModeState } from "@agentclientprotocol/sdk/unstable";
import type { Choice } from "../acpclient/adapter.js";
import { SubagentError } from "../acpclient/errors.js";
import { DEFAULT_MODEL } from "./models.js";

const MODES = [
  { id: "default", name: "Ask", description: "Reads the project freely and asks before anything else." },
  { id: "read-only", name: "Read only", description: "Reads the project and is denied everything else." },
];

/** A listed model has its effort in its id, so this is offered only beside agy's default model. */
const EFFORTS = ["default", "low", "medium", "high"].map((id) => ({ id }));

/** What the client can choose for a session. A mode holds from the next tool call, a model from the next turn. */
export class Settings {
  #mode = "default";
  #model = DEFAULT_MODEL.id;
  #effort = "default";

  constructor(private readonly models: Choice[]) {}

  get readOnly(): boolean {
    return this.#mode === "read-only";
  }

  get modelArgs(): string[] {
    if (this.#model !== DEFAULT_MODEL.id) return ["--model", this.#model];
    return this.#effort === "default" ? [] : ["--effort", this.#effort];
  }

  set(option: string, value: unknown): void {
    if (option === "model") this.#model = choose(option, value, this.models);
    else if (option === "effort") this.#effort = choose(option, value, EFFORTS);
    else if (option === "mode") this.#mode = choose(option, value, MODES);
    else throw new SubagentError("invalid_request", `There is no option ${option}.`, "Set model, effort or mode.");
  }

  describe(): { modes: SessionModeState; configOptions: SessionConfigOption[] } {
    const models = this.models.map(({ id, label }) => ({ id, name: label }));
    const effort = selector("effort", "Effort", "thought_level", this.#effort, EFFORTS);
    return {
      modes: { currentModeId: this.#mode, availableModes: MODES },
      configOptions: [
        selector("model", "Model", "model", this.#model, models),
        ...(this.#model === DEFAULT_MODEL.id ? [effort] : []),
        selector("mode", "Mode", "mode", this.#mode, MODES),
      ],
    };
  }
}

function selector(
  id: string,
  name: string,
  category: string,
  currentValue: string,
  offered: { id: string }[],
): SessionConfigOption {
  const options = offered.map(({ id, ...words }) => ({ value: id, name: id, ...words }));
  return { id, name, category, type: "select", currentValue, options };
}

function choose(option: string, value: unknown, offered: { id: string }[]): string {
  const ids = offered.map(({ id }) => id);
  if (typeof value === "string" && ids.includes(value)) return value;
  const code = option === "model" ? "unknown_model" : "invalid_request";
  throw new SubagentError(code, `There is no ${option} ${JSON.stringify(value)}.`, `Choose one of: ${ids.join(", ")}.`);
}
