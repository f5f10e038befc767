import { startRuntime } from "../agent/runtime.js";
import { serve } from "../agent/serve.js";
import { agyDialect } from "./dialect.js";
import type { AgyServerScript } from "./script.js";
import { startUp } from "./start-up.js";

const server = startUp(await startRuntime<AgyServerScript>());
await serve(server, agyDialect(server));
