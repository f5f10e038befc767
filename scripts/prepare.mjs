// Builds a clone. Some installers, such as pi's, leave out the development packages that the build needs.
import { execSync } from "node:child_process";

try {
  import.meta.resolve("rolldown");
} catch {
  execSync("npm install --include=dev --ignore-scripts --no-save --no-audit --no-fund", { stdio: "inherit" });
}
execSync("npm run build", { stdio: "inherit" });
