import { Readable, Writable } from "node:stream";
import { agent, type InitializeResponse, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk/unstable";
import { IDENTITY } from "../acpclient/identity.js";
import type { Env } from "../acpclient/request.js";
import { agyFor } from "./agy.js";
import { MAX_LINE } from "./limits.js";
import { Output } from "./output.js";
import { replying } from "./replies.js";
import type { Session } from "./session.js";
import { Sessions } from "./sessions.js";
import type { Settings } from "./settings.js";

const INTRODUCTION: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: `${IDENTITY.name}-bridge`, title: "Antigravity CLI (bridge)", version: IDENTITY.version },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, audio: true, embeddedContext: true },
    sessionCapabilities: { resume: {}, close: {}, additionalDirectories: {} },
  },
  authMethods: [],
};

/** Serves ACP on stdio, over the agy that `command` starts, until the client leaves or a signal comes. */
export async function serve(command: string[], env: Env): Promise<never> {
  const agy = await agyFor(command, env);
  const output = new Output(process.stdout);
  const sessions = new Sessions(agy, output);
  const set = (sessionId: string, option: string, value: unknown): ReturnType<typeof describe> => {
    const session = sessions.get(sessionId);
    session.parts.settings.set(option, value);
    if (option !== "mode") session.warmSoon();
    return describe(session);
  };

  const { readable } = ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream, {
    maxMessageBytes: MAX_LINE,
  });
  const connection = agent({ name: IDENTITY.name })
    .onRequest("initialize", ({ params }) => {
      sessions.takesNotices = Boolean(params.clientCapabilities?.session?.notices);
      void sessions.models();
      return INTRODUCTION;
    })
    .onRequest(
      "session/new",
      replying(async ({ params, client }) => {
        const session = await sessions.open({ ...params, sessionId: undefined }, client);
        return { sessionId: session.parts.client.sessionId, ...describe(session) };
      }),
    )
    .onRequest(
      "session/resume",
      replying(async ({ params, client }) => describe(await sessions.open(params, client))),
    )
    .onRequest(
      "session/load",
      replying(async ({ params, client }) => describe(await sessions.open(params, client, "replay"))),
    )
    .onRequest(
      "session/set_mode",
      replying(({ params }) => {
        set(params.sessionId, "mode", params.modeId);
        return {};
      }),
    )
    .onRequest(
      "session/set_config_option",
      replying(({ params }) => ({ configOptions: set(params.sessionId, params.configId, params.value).configOptions })),
    )
    .onRequest(
      "session/prompt",
      replying(({ params, signal }) => sessions.get(params.sessionId).prompt(params.prompt, signal)),
    )
    .onNotification("session/cancel", ({ params }) => sessions.find(params.sessionId)?.cancel())
    .onRequest("session/close", ({ params }) => sessions.close(params.sessionId).then(() => ({})))
    .connect({ readable, writable: new WritableStream({ write: (message) => output.send(message) }) });

  const leave = (): void => connection.close();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, leave);
  process.stdout.on("error", leave);
  process.stderr.on("error", () => {});
  await connection.closed;
  await sessions.closeAll();
  // A client that has stopped reading, or keeps stdin open, must not keep the bridge.
  process.exit();
}

function describe(session: Session): ReturnType<Settings["describe"]> {
  return session.parts.settings.describe();
}
