import type { Choice, ModelMatch, Wire } from "../adapter.js";
import { SubagentError } from "../errors.js";
import { isReadOnly } from "../permissions/policy.js";
import type { TurnSettings } from "../request.js";
import type { Connection } from "../wire/connection.js";
import { ReplyError } from "../wire/replies.js";
import { asString, asWire, asWires } from "../wire/values.js";

interface Selector {
  id: string;
  current: string | undefined;
  choices: Choice[];
}

interface ModelWish {
  model?: string;
  effort?: string;
}

const INVALID_PARAMS = -32602;
const METHOD_NOT_FOUND = -32601;

function choicesOf(items: Wire[], key: string): Choice[] {
  return items.flatMap((item) => {
    const id = asString(item[key]);
    return id === undefined ? [] : { id, label: asString(item.name) ?? id };
  });
}

function unknownChoice(what: string, wanted: string, choices: Choice[]): SubagentError {
  const message = `The agent offers no ${what} that matches "${wanted}".`;
  return new SubagentError("unknown_model", message, `Choose one of: ${choices.map(({ id }) => id).join(", ")}.`);
}

/** A session's mode, model and effort, through config options or the older methods, whichever the agent has. */
export class Configuration {
  #options: Wire[];
  readonly #modes: Choice[];
  readonly #listedModels: Choice[];
  /** Unknown after a resume, whatever the agent reports, so that it is set again. */
  #mode: string | undefined;
  /** The model that `session/set_model` chose, or that the older list calls current. */
  #listedModel: string | undefined;
  #usedSetModel = false;

  constructor(
    private readonly connection: Connection,
    private readonly sessionId: string,
    opened: Wire,
    resumed: boolean,
  ) {
    const modes = asWire(opened.modes);
    const models = asWire(opened.models);
    this.#options = asWires(opened.configOptions);
    this.#modes = choicesOf(asWires(modes.availableModes), "id");
    this.#listedModels = choicesOf(asWires(models.availableModels), "modelId");
    this.#listedModel = asString(models.currentModelId);
    if (!resumed) this.#mode = asString(modes.currentModeId) ?? this.#selector("mode")?.current;
  }

  get models(): Choice[] {
    return this.#selector("model")?.choices ?? this.#listedModels;
  }

  get model(): string | undefined {
    return (this.#usedSetModel ? undefined : this.#selector("model")?.current) ?? this.#listedModel;
  }

  get effort(): string | undefined {
    return this.#selector("thought_level")?.current;
  }

  /** Follows the changes that the agent makes by itself. */
  observe(update: Wire): void {
    if (update.sessionUpdate === "current_mode_update") this.#mode = asString(update.currentModeId);
    else if (update.sessionUpdate === "config_option_update") {
      const before = this.#selector("mode")?.current;
      this.#adopt(update);
      if (this.#selector("mode")?.current !== before) this.#mode = this.#selector("mode")?.current;
    }
  }

  /** Puts the agent in a mode in which it asks before it acts. Sends nothing if it is in one. */
  async ensureAsking(settings: TurnSettings): Promise<void> {
    const { askingModes = [], readOnlyModes = [], askingConfig = {}, name } = this.connection.agent.adapter;
    const selector = this.#selector("mode");
    const offered = this.#modes.length > 0 ? this.#modes : (selector?.choices ?? []);
    const preferred = isReadOnly(settings) ? [...readOnlyModes, ...askingModes] : askingModes;
    const modeId = preferred.find((wanted) => offered.some(({ id }) => id === wanted));
    if (modeId === undefined && askingModes.length > 0 && offered.length > 0) {
      const message = `${name} offers no mode that is known to ask before acting (${offered.map(({ id }) => id).join(", ")}).`;
      throw new SubagentError(
        "protocol_error",
        message,
        "Update acp-subagents, or write an adapter with `askingModes`.",
      );
    }
    if (modeId !== undefined && modeId !== this.#mode) {
      if (selector && this.#modes.length === 0) await this.#setOption(selector.id, modeId);
      else await this.connection.request("session/set_mode", { sessionId: this.sessionId, modeId });
      this.#mode = modeId;
    }
    for (const [id, value] of Object.entries(askingConfig)) {
      if (this.#options.some((option) => option.id === id && option.currentValue !== value))
        await this.#setOption(id, value);
    }
  }

  /** Sets what is wished for, or fails with `unknown_model`. Nothing is substituted silently. */
  async choose({ model, effort }: ModelWish): Promise<void> {
    // Where effort is part of the model's id, changing it means changing the model.
    const effortInId = effort !== undefined && !this.#selector("thought_level") && this.models.length > 0;
    const wanted = model ?? (effortInId ? this.model : undefined);
    const match = wanted === undefined ? { effort, defaultEffort: undefined } : await this.#chooseModel(wanted, effort);
    const level = match.effort ?? match.defaultEffort;
    if (level === undefined) return;

    const selector = this.#selector("thought_level");
    if (selector) {
      const value = this.connection.agent.matchEffort(level, selector.choices);
      if (value === undefined) throw unknownChoice("effort", level, selector.choices);
      await this.#setOption(selector.id, value);
    } else if (match.effort !== undefined) {
      this.connection.log.notice(`This model has no effort setting, so "${level}" does not apply.`);
    }
  }

  async #chooseModel(model: string, effort: string | undefined): Promise<ModelMatch> {
    const { agent, log } = this.connection;
    const selector = this.#selector("model");
    const asOption = selector && agent.matchModel({ model, effort }, selector.choices);
    const match = asOption ?? agent.matchModel({ model, effort }, this.#listedModels);
    if (!match && this.models.length > 0) throw unknownChoice("model", model, this.models);
    if (!match) log.notice(`The agent lists no models, so "${model}" goes to it unchecked.`);
    const modelId = match?.id ?? model;
    try {
      if (selector && asOption) await this.#setOption(selector.id, modelId);
      else await this.connection.request("session/set_model", { sessionId: this.sessionId, modelId });
    } catch (error) {
      if (!(error instanceof ReplyError) || ![INVALID_PARAMS, METHOD_NOT_FOUND].includes(error.reply.code)) throw error;
      const hint = `Leave the model out, or run \`subagent models ${agent.adapter.name}\` to see the choices.`;
      throw new SubagentError("unknown_model", `The model "${modelId}" was refused. ${error.message}`, hint);
    }
    this.#usedSetModel = !asOption;
    this.#listedModel = modelId;
    return match ?? { id: model, effort };
  }

  async #setOption(configId: string, value: string): Promise<void> {
    const reply = await this.connection.request("session/set_config_option", {
      sessionId: this.sessionId,
      configId,
      value,
    });
    this.#options = this.#options.map((option) =>
      option.id === configId ? { ...option, currentValue: value } : option,
    );
    this.#adopt(reply);
  }

  #adopt({ configOptions }: Wire): void {
    if (Array.isArray(configOptions)) this.#options = asWires(configOptions);
  }

  #selector(category: "mode" | "model" | "thought_level"): Selector | undefined {
    const option = this.#options.find((item) => (item.category ?? item.id) === category);
    // Choices may come in named groups.
    const items = asWires(option?.options).flatMap((item) => (item.options ? asWires(item.options) : [item]));
    const choices = choicesOf(items, "value");
    return option && choices.length > 0
      ? { id: String(option.id), current: asString(option.currentValue), choices }
      : undefined;
  }
}
