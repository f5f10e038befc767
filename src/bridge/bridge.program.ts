// The bridge as the agy-cli adapter starts it, once it has checked agy's version: bridge <agy> [arguments]
import { serve } from "./serve.js";

await serve(process.argv.slice(2), process.env);
