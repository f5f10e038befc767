import type { CheckedSessionOptions, ToolHost } from "../acpclient/request.js";

const PROXIES = /^(https?|all)_proxy$/i;

/** Starts to serve the caller's own tools, if there are any, as one more MCP server. Close `toolHost` afterwards. */
export async function withTools<Options extends CheckedSessionOptions>(
  options: Options,
): Promise<Options & { toolHost?: ToolHost }> {
  const { hostTools = [], mcpServers = [] } = options;
  if (hostTools.length === 0) return options;
  const toolHost = await (await import("./serve.js")).serveTools(hostTools);
  // A proxy could not reach this machine's loopback, and must not see the secret.
  const { NO_PROXY, no_proxy: direct = NO_PROXY ?? "", ...rest } = { ...process.env, ...options.env };
  const isProxied = Object.keys(rest).some((name) => PROXIES.test(name)) && !/(^|,)\s*(127\.0\.0\.1|\*$)/.test(direct);
  const wider = [direct, "127.0.0.1"].filter(Boolean).join(",");
  const env = isProxied ? { ...options.env, NO_PROXY: wider, no_proxy: wider } : options.env;
  return { ...options, env, toolHost, mcpServers: [...mcpServers, toolHost.server] };
}
