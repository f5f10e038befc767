import type { Script } from "../script.js";
import { plainDialect } from "./plain-dialect.js";
import { startRuntime } from "./runtime.js";
import { serve } from "./serve.js";

const runtime = await startRuntime<Script>();
await serve(runtime, plainDialect(runtime));
