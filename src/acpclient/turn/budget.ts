import type { Adapter } from "../adapter.js";
import { type Failure, failure, SubagentError } from "../errors.js";
import type { Usage } from "../events.js";
import type { Budget } from "../request.js";

export type Spent = Required<Budget>;

const WORDING: Record<keyof Budget, (amount: number) => string> = {
  toolCalls: (amount) => `${amount} tool call${amount === 1 ? "" : "s"}`,
  tokens: (amount) => `${amount} tokens`,
  costUsd: (amount) => `$${Number(amount.toPrecision(4))}`,
};
const CAPS = Object.keys(WORDING) as (keyof Budget)[];

/** A budget, and what has been spent of it so far. */
export class Account {
  readonly spent: Spent = { toolCalls: 0, tokens: 0, costUsd: 0 };

  constructor(
    readonly budget: Budget,
    private readonly owner: "turn" | "pool",
  ) {}

  left(cap: keyof Budget): number {
    return (this.budget[cap] ?? Number.POSITIVE_INFINITY) - this.spent[cap];
  }

  /** Books what an earlier process has spent. */
  add(usage: Usage | undefined): void {
    this.spent.tokens += usage?.totalTokens ?? 0;
    this.spent.costUsd += usage?.costUsd ?? 0;
  }

  /** Why nothing more may be spent: a cap is passed or, for work that has yet to start, reached. */
  failure(isStart = false): Failure | undefined {
    const cap = CAPS.find((name) => this.left(name) < 0 || (isStart && this.left(name) === 0 && this.spent[name] > 0));
    if (!cap) return undefined;
    const message = `The ${this.owner}'s budget of ${WORDING[cap](this.budget[cap] as number)} is used up.`;
    const hint = isStart ? "Raise `budget`." : "The work so far is kept. Raise `budget`, and go on with `resume`.";
    return failure("budget_exceeded", message, hint);
  }
}

/** Books what one turn spends to its own budget and to its pool's. */
export class Meter {
  readonly #accounts: Account[];
  readonly #own: Account | undefined;
  readonly #booked: Spent = { toolCalls: 0, tokens: 0, costUsd: 0 };

  /** None if there is no budget. Throws if the agent is known to report nothing for one of the caps. */
  static for(adapter: Adapter, budget: Budget | undefined, shared: Account | undefined): Meter | undefined {
    return budget || shared ? new Meter(adapter, budget, shared) : undefined;
  }

  private constructor(
    private readonly adapter: Adapter,
    budget: Budget | undefined,
    shared: Account | undefined,
  ) {
    this.#own = budget && new Account(budget, "turn");
    this.#accounts = [this.#own, shared].filter((account) => account !== undefined);
    const unkept = adapter.unreported?.find((cap) => this.has(cap));
    if (unkept) throw SubagentError.from(this.unkept(unkept));
  }

  has(cap: keyof Budget): boolean {
    return this.#accounts.some(({ budget }) => budget[cap] !== undefined);
  }

  get costLeft(): number | undefined {
    return this.has("costUsd") ? Math.min(...this.#accounts.map((account) => account.left("costUsd"))) : undefined;
  }

  /** Takes the turn's totals so far, and returns why it must not go on, if so. */
  book(totals: Spent): Failure | undefined {
    for (const cap of CAPS) {
      for (const { spent } of this.#accounts) spent[cap] += totals[cap] - this.#booked[cap];
      this.#booked[cap] = totals[cap];
    }
    return this.#accounts.map((account) => account.failure()).find(Boolean);
  }

  /** Why a turn that has finished is no success. Work that is done does not fail for what its pool has spent. */
  judge(usage: Usage | undefined): Failure | undefined {
    if (this.has("tokens") && !usage?.totalTokens) return this.unkept("tokens");
    if (this.has("costUsd") && usage?.costUsd === undefined) return this.unkept("costUsd");
    return this.#own?.failure();
  }

  unkept(cap: keyof Budget, what = cap === "tokens" ? "its tokens in time" : "its cost in time"): Failure {
    const message = `${this.adapter.name} does not report ${what}, so a budget for ${cap} cannot be kept.`;
    return failure("invalid_request", message, `Leave ${cap} out of \`budget\`, and cap toolCalls or \`timeoutMs\`.`);
  }
}
