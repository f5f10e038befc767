import manifest from "../../package.json" with { type: "json" };

/** The name and version that we report to agents, hosts and people. */
export const IDENTITY: { name: string; version: string } = { name: manifest.name, version: manifest.version };
