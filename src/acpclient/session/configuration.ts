import type { Choice, ModelMatch, Wire } from "../adapter.js";
import { SubagentError } from "../errors.js";
import { grantsAnyWork, isReadOnly, rulesOf } from "../permissions/policy.js";
import type { TurnSettings } from "../request.js";
import type { Connection } from "../wire/connection.js";
import { ReplyError } from "../wire/replies.js";
import { asString, asWire, asWires } from "../wire/values.js";

interface Selector {
  id: string;
  current: string | undefined;
  choices: Choice[];
}

const INVALID_PARAMS = -32602;
const METHOD_NOT_FOUND = -32601;
/** How many changes it may take to make an agent ask. */
const MOST_CHANGES = 8;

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
  #sessionId = "";
  #options: Wire[] = [];
  #modes: Choice[] = [];
  #listedModels: Choice[] = [];
  /** Unknown while it is being set, and after a resume whatever the agent reports, so that it is set again. */
  #mode: string | undefined;
  /** The model that `session/set_model` chose, or that the agent started with. */
  #listedModel: string | undefined;
  #usedSetModel = false;
  /** The model and effort that were last wished for and are known to hold. */
  #wish: string | undefined;
  /** The session's own wish and what came of it, to go back to after a turn that had another. */
  #own: { wish: string; model?: string; effort?: string } | undefined;
  #applying: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly connection: Connection,
    private readonly reopen: () => Promise<void>,
  ) {}

  /** Starts from the reply that opened the session. */
  reset(sessionId: string, opened: Wire, resumed: boolean): void {
    const modes = asWire(opened.modes);
    const models = asWire(opened.models);
    this.#sessionId = sessionId;
    this.#options = asWires(opened.configOptions);
    this.#modes = choicesOf(asWires(modes.availableModes), "id");
    this.#mode = resumed ? undefined : (asString(modes.currentModeId) ?? this.#selector("mode")?.current);
    this.#listedModels = choicesOf(asWires(models.availableModels), "modelId");
    this.#listedModel = asString(models.currentModelId ?? this.#option("model")?.currentValue);
    this.#usedSetModel = false;
  }

  get models(): Choice[] {
    return this.#selector("model")?.choices ?? this.#listedModels;
  }

  get model(): string | undefined {
    return (this.#usedSetModel ? undefined : this.#selector("model")?.current) ?? this.#listedModel;
  }

  /** Follows the changes that the agent makes by itself. */
  observe(update: Wire): void {
    if (update.sessionUpdate === "current_mode_update") this.#mode = asString(update.currentModeId);
    else if (update.sessionUpdate === "config_option_update") this.#adopt(update);
  }

  /** Sends only what differs. It waits for an earlier call, which the agent may carry out although its turn is gone. */
  apply(settings: TurnSettings): Promise<void> {
    const applied = this.#applying.then(() => this.#choose(settings)).then(() => this.#ensureAsking(settings));
    this.#applying = applied.catch(() => {});
    return applied;
  }

  /** Puts the agent in a mode in which it asks before it acts. */
  async #ensureAsking(settings: TurnSettings): Promise<void> {
    const { adapter } = this.connection.launched;
    const { askingModes = [], readOnlyModes = [], workspaceModes = [], askingConfig = {}, name } = adapter;
    const selector = this.#selector("mode");
    const offered = (this.#modes.length > 0 ? this.#modes : (selector?.choices ?? [])).map(({ id }) => id);
    const preferred = isReadOnly(settings)
      ? readOnlyModes
      : grantsAnyWork(rulesOf(settings.allow).level)
        ? workspaceModes
        : [];
    const modeId = [...preferred, ...askingModes].find((id) => offered.includes(id));
    const isHopeless = modeId === undefined && askingModes.length > 0 && offered.length > 0;
    for (let changes = 0; !isHopeless && changes < MOST_CHANGES; changes++) {
      const loose = Object.entries(askingConfig).find(([id, value]) =>
        this.#options.some((option) => option.id === id && option.currentValue !== value),
      );
      if (modeId !== undefined && modeId !== this.#mode) await this.#setMode(modeId, selector);
      else if (loose) await this.#setOption(...loose);
      else return;
    }
    const message = `${name} ${isHopeless ? "offers" : "stays in"} no mode that is known to ask before acting (${offered.join(", ")}).`;
    throw new SubagentError("protocol_error", message, "Update acp-subagents, or write an adapter with `askingModes`.");
  }

  /** Sets what is wished for, or fails with `unknown_model`. Nothing is substituted silently. */
  async #choose({ model, effort }: TurnSettings): Promise<void> {
    const { launched, outlet } = this.connection;
    const wish = JSON.stringify([model, effort]);
    if (wish === this.#wish) return;
    this.#wish = undefined;
    // Where effort is part of the model's id, changing it means changing the model.
    const effortInId = effort !== undefined && !this.#selector("thought_level") && this.models.length > 0;
    const wanted = model ?? this.#own?.model ?? (effortInId ? this.model : undefined);
    if (wanted === undefined && this.#usedSetModel) await this.#leaveModel();
    const match = wanted === undefined ? { effort, defaultEffort: undefined } : await this.#setModel(wanted, effort);

    const selector = this.#selector("thought_level");
    const level = match.effort ?? (wish === this.#own?.wish ? undefined : match.defaultEffort) ?? this.#own?.effort;
    const hasChoice = selector && selector.choices.length > 1;
    const value = level && hasChoice && launched.matchEffort(level, selector.choices);
    if (value) await this.#setOption(selector.id, value);
    else if (match.effort && hasChoice) throw unknownChoice("effort", match.effort, selector.choices);
    else if (match.effort) outlet.notice(`This model has no effort setting, so "${level}" does not apply.`);
    this.#wish = wish;
    this.#own ??= {
      wish,
      model: this.model ?? launched.launch.model,
      effort: this.#selector("thought_level")?.current,
    };
  }

  /** An agent that never named its own model has no way back to it, other than to open the session again. */
  async #leaveModel(): Promise<void> {
    const stuck = `The agent does not say which model it used before "${this.model}"`;
    await this.reopen().catch(() => {
      throw new SubagentError(
        "unknown_model",
        `${stuck}, so it cannot go back.`,
        "Give this turn or the session a `model`.",
      );
    });
    this.connection.outlet.notice(`${stuck}. The session was opened again to go back to it, which cannot be checked.`);
  }

  async #setModel(model: string, effort: string | undefined): Promise<ModelMatch> {
    const { launched, outlet } = this.connection;
    const selector = this.#selector("model");
    const asOption = selector && launched.matchModel({ model, effort }, selector.choices);
    const match = asOption ?? launched.matchModel({ model, effort }, this.#listedModels);
    if (!match && model !== this.#own?.model) {
      if (this.models.length > 0) throw unknownChoice("model", model, this.models);
      outlet.notice(`The agent lists no models, so "${model}" goes to it unchecked.`);
    }
    const modelId = match?.id ?? model;
    try {
      if (selector && asOption) await this.#setOption(selector.id, modelId);
      else await this.connection.request("session/set_model", { sessionId: this.#sessionId, modelId });
    } catch (error) {
      if (!(error instanceof ReplyError) || ![INVALID_PARAMS, METHOD_NOT_FOUND].includes(error.reply.code)) throw error;
      const hint = "Leave out `model`, or see the choices with `listModels`.";
      throw new SubagentError("unknown_model", `The model "${modelId}" was refused. ${error.message}`, hint);
    }
    this.#usedSetModel = !asOption;
    this.#listedModel = modelId;
    return match ?? { id: model, effort };
  }

  #setMode(modeId: string, selector: Selector | undefined): Promise<unknown> {
    this.#mode = undefined;
    // Some agents put the older method into effect only after the next prompt.
    if (selector?.choices.some(({ id }) => id === modeId)) return this.#setOption(selector.id, modeId);
    return this.connection.request("session/set_mode", { sessionId: this.#sessionId, modeId }, (reply) => {
      if (reply) this.#mode = modeId;
    });
  }

  #setOption(configId: string, value: string): Promise<unknown> {
    const params = { sessionId: this.#sessionId, configId, value };
    return this.connection.request("session/set_config_option", params, (reply) => {
      if (!reply) return;
      this.#options = this.#options.map((one) => (one.id === configId ? { ...one, currentValue: value } : one));
      if (configId === this.#option("mode")?.id) this.#mode = value;
      this.#adopt(reply);
    });
  }

  #adopt({ configOptions }: Wire): void {
    const before = this.#selector("mode")?.current;
    if (Array.isArray(configOptions)) this.#options = asWires(configOptions);
    if (this.#selector("mode")?.current !== before) this.#mode = this.#selector("mode")?.current;
  }

  #option(category: string): Wire | undefined {
    const found = this.#options.filter((option) => (option.category ?? option.id) === category);
    // A switch for thinking may share its category with the effort.
    return found.find(({ currentValue }) => !/^(true|false)$/.test(String(currentValue))) ?? found[0];
  }

  #selector(category: "mode" | "model" | "thought_level"): Selector | undefined {
    const option = this.#option(category);
    // Choices may come in named groups.
    const items = asWires(option?.options).flatMap((item) => (item.options ? asWires(item.options) : [item]));
    const choices = choicesOf(items, "value");
    return option && choices.length > 0
      ? { id: String(option.id), current: asString(option.currentValue), choices }
      : undefined;
  }
}
