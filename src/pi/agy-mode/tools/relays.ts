// Tools that only rename those of other extensions: pi-web-access and pi-subagents.
import { field } from "../../host/tools.js";
import { type AgyTool, forward } from "./define.js";

export const searchWeb: AgyTool<{ query: string; domain?: string }> = {
  name: "search_web",
  wraps: "web_search",
  description: "Search the web.",
  properties: { query: field("string", "What to search for"), domain: field("string", "Search only this domain") },
  required: ["query"],
  subject: ({ query }) => query,
  run: ({ query, domain }, call) => forward(call, "web_search", { query, ...(domain && { domainFilter: [domain] }) }),
};

export const readUrlContent: AgyTool<{ Url: string }> = {
  name: "read_url_content",
  wraps: "fetch_content",
  description: "Fetch a web page as text.",
  properties: { Url: field("string", "The page's address") },
  required: ["Url"],
  subject: ({ Url }) => Url,
  run: ({ Url }, call) => forward(call, "fetch_content", { url: Url }),
};

export const sendMessage: AgyTool<{ Recipient: string; Message: string }> = {
  name: "send_message",
  wraps: "steer_subagent",
  description: "Send a message to a running subagent. It does not reach the user.",
  properties: { Recipient: field("string", "The subagent's id"), Message: field("string", "What to tell it") },
  required: ["Recipient", "Message"],
  subject: ({ Recipient }) => Recipient,
  run: ({ Recipient, Message }, call) => forward(call, "steer_subagent", { agent_id: Recipient, message: Message }),
};
