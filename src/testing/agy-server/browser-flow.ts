import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { delimiter } from "node:path";
import { Refusal } from "../agent/peer.js";
import { randomHex } from "../agent/session.js";
import { SIGN_IN_TEXT } from "../phrases.js";
import { browsersFile, redirectFile } from "./script.js";
import { glog, type Server } from "./start-up.js";

const failed = (why: string): Refusal =>
  new Refusal(-32000, `Onboarding failed: ${why}`, { reason: "onboarding_failed" });

/** Prints a link and waits for the redirect. The first request ends the flow, right or wrong. */
export async function browserFlow(server: Server, business: boolean, clearCredentials: () => void): Promise<void> {
  const { script, folder } = server;
  glog("Credentials missing or invalid. Launching browser login flow...");
  const state = `s3cr3t${randomHex(24)}`;
  const query = await firstRequest(server, (address) => {
    const link = `https://accounts.google.com/o/oauth2/v2/auth?${new URLSearchParams({
      response_type: "code",
      client_id: "stand-in.invalid",
      redirect_uri: address,
      scope: "openid",
      state,
      access_type: "offline",
      prompt: "consent",
      code_challenge: `s3cr3t${randomHex(37)}`,
      code_challenge_method: "S256",
    })}`;
    writeFileSync(redirectFile(folder), `${address}?state=${state}&code=4/s3cr3t${randomHex(24)}&scope=openid`);
    show(server, SIGN_IN_TEXT, link);
  });

  if (query.get("state") !== state || !query.get("code")) {
    clearCredentials();
    throw failed("The authentication flow did not complete successfully.");
  }
  if (script.ineligible) {
    throw failed(
      "User is ineligible for free-tier. Reason: Verify your account. Verification URL: https://verify.invalid/",
    );
  }
  if (business && script.chooseLicense) {
    await firstRequest(server, (address) => {
      show(server, "Open the following link to choose your Gemini Enterprise license: ", address);
    });
  }
}

/** Listens on loopback for one request, which gets 200 whatever it says. Resolves with its query. */
async function firstRequest({ script }: Server, onListening: (address: string) => void): Promise<URLSearchParams> {
  const { createServer } = await import("node:http");
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const address = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/`;
  onListening(address);
  const signal = AbortSignal.timeout(script.signInTimeoutMs ?? 300_000);
  const [request, response] = await once(listener, "request", { signal })
    .catch(() => Promise.reject(failed("Timed out waiting for the authentication flow to complete.")))
    .finally(() => listener.close());
  glog(`"GET ${request.url} HTTP/1.1" 200`);
  response.setHeader("Connection", "close").end("The authentication flow has completed. You may close this window.");
  await once(response, "close");
  return new URL(request.url, address).searchParams;
}

function show(server: Server, words: string, link: string): void {
  // Python holds back what it prints to a pipe, unless told not to.
  if (server.script.linkOn !== "stdout") void server.peer.log(words + link);
  else if (process.env.PYTHONUNBUFFERED) void server.peer.write(`${words}${link}\n`);
  void openBrowser(browsersFile(server.folder), link);
}

/** As Python's `webbrowser` does: each program in BROWSER until one exits with 0, and then the user's own browser. */
async function openBrowser(log: string, link: string): Promise<void> {
  for (const program of process.env.BROWSER?.split(delimiter).filter(Boolean) ?? []) {
    appendFileSync(log, `${program}\n`);
    const [code] = await once(spawn(program, [link], { stdio: "ignore" }), "exit").catch(() => []);
    if (code === 0) return;
  }
  appendFileSync(log, "system\n");
}
