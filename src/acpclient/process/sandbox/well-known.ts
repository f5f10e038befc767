// What the sandbox knows of a user's home. Paths start there, and `.config`, `.cache` and `.local` follow XDG's variables.
import { join } from "node:path";

const inFolder = (folder: string, names: string): string[] => names.split(/,\s+/).map((name) => join(folder, name));

/** Keys, tokens, passwords and histories, and the sockets of container engines. */
export const SECRETS: readonly string[] = [
  ...inFolder(
    "",
    `.ssh, .gnupg, .aws, .azure, .oci, .kube, .docker, .colima, .lima, .orbstack, .rd, .netrc, .git-credentials,
    .pgpass, .my.cnf, .mylogin.cnf, .pypirc, .vault-token, .terraformrc, .terraform.d/credentials.tfrc.json, .boto,
    .s3cfg, .gsutil, .databrickscfg, .snowflake, .dbt, .pulumi/credentials.json, .fly, .railway, .netlify, .wrangler,
    .doppler, .kaggle, .huggingface, .sentryclirc, .password-store, .op, .1password, .pki, .mozilla, .thunderbird,
    .cargo/credentials, .cargo/credentials.toml, .gem/credentials, .composer/auth.json, .ivy2/.credentials,
    .sbt/.credentials, .m2/settings-security.xml, .env, .secrets, .Xauthority, .bash_history, .zsh_history,
    .python_history, .node_repl_history, .psql_history, .mysql_history, snap, .var, Library/Keychains, Library/Cookies`,
  ),
  ...inFolder(
    ".config",
    `gcloud, gh, hub, glab-cli, git/credentials, op, 1Password, Bitwarden, sops, age, rclone, doctl, hcloud, heroku,
    netlify, stripe, temporalio, .wrangler, configstore, containers/auth.json, helm/registry, pypoetry/auth.toml,
    composer/auth.json, chromium, BraveSoftware, microsoft-edge, Code, Slack, discord, Signal`,
  ),
  ...inFolder(
    ".local/share",
    "keyrings, kwalletd, python_keyring, com.vercel.cli, fish/fish_history, atuin, uv/credentials",
  ),
  ...inFolder(".cache", "huggingface/token, huggingface/stored_tokens, git/credential, keepassxc, mozilla, chromium"),
];

/** Variables that name such a file or socket. */
export const SECRET_PLACES =
  /^(SSH_AUTH_SOCK|DOCKER_(HOST|CONFIG)|CONTAINER_HOST|XDG_RUNTIME_DIR|XAUTHORITY|KUBECONFIG|GNUPGHOME|NETRC|PGPASSFILE|CLOUDSDK_CONFIG|GH_CONFIG_DIR|AZURE_CONFIG_DIR)$|_CREDENTIALS(_FILE)?$|_(TOKEN|SECRET|PASSWORD)_FILE$/;

/** Settings that a toolchain needs, such as its registry's address, and that may hold credentials too. */
export const MIXED_SETTINGS: readonly string[] = inFolder(
  "",
  `.npmrc, .yarnrc, .yarnrc.yml, .bunfig.toml, .gitconfig, .config/git/config, .config/pnpm/rc, .config/pip/pip.conf,
  .pip/pip.conf, .config/uv/uv.toml, .cargo/config.toml, .m2/settings.xml, .gradle/gradle.properties, .bundle/config,
  .condarc, .nuget/NuGet/NuGet.Config, .bashrc, .bash_profile, .profile, .zshrc, .zshenv, .zprofile`,
);

/** A folder that a toolchain writes to, the variable that moves it, and the file by which a project shows its need. */
export const CACHES: readonly { path: string; variable?: string; neededBy?: RegExp }[] = [
  { path: ".cache", neededBy: /./ },
  { path: ".npm", variable: "npm_config_cache", neededBy: /./ },
  { path: ".local/share/pnpm/store", neededBy: /^pnpm-lock\.yaml$/ },
  { path: ".local/state/pnpm" },
  { path: ".yarn/berry", neededBy: /^\.yarnrc\.yml$/ },
  { path: ".bun/install/cache", neededBy: /^bun\.lockb?$/ },
  { path: ".cargo/registry", neededBy: /^Cargo\.toml$/ },
  { path: ".cargo/git", neededBy: /^Cargo\.toml$/ },
  { path: "go/pkg", variable: "GOMODCACHE", neededBy: /^go\.mod$/ },
  { path: ".cache/go-build", variable: "GOCACHE" },
  { path: ".cache/pip", variable: "PIP_CACHE_DIR" },
  { path: ".cache/uv", variable: "UV_CACHE_DIR" },
  { path: ".m2/repository", neededBy: /^pom\.xml$/ },
  { path: ".m2/wrapper", neededBy: /^mvnw$/ },
  { path: ".gradle", neededBy: /\.gradle(\.kts)?$/ },
  ...[".ivy2", ".sbt"].map((path) => ({ path, neededBy: /^build\.sbt$/ })),
  { path: ".nuget", neededBy: /\.(sln|[cf]sproj)$/ },
  { path: ".pub-cache", variable: "PUB_CACHE", neededBy: /^pubspec\.yaml$/ },
  { path: ".bundle/cache", neededBy: /^Gemfile$/ },
  { path: ".hex", neededBy: /^mix\.exs$/ },
  { path: ".ccache", variable: "CCACHE_DIR" },
];

/** What lies among the caches, but was installed and would not come back by itself. */
export const INSTALLS: readonly string[] = inFolder(
  ".cache",
  "ms-playwright, puppeteer, Cypress, node/corepack, pypoetry/virtualenvs, huggingface/hub, prisma",
);
