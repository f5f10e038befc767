// Signing in through a cloud provider takes that provider's own files and variables, which no other agent is given.

import type { SignInNeeds } from "../../acpclient/adapter.js";
import { inHome } from "../../acpclient/paths.js";
import type { Env } from "../../acpclient/request.js";

const CLOUDS = {
  aws: { folder: ".aws", variables: /^AWS_/ },
  azure: { folder: ".azure", variables: /^AZURE_/ },
  google: { folder: ".config/gcloud", variables: /^(GOOGLE_APPLICATION_CREDENTIALS$|CLOUDSDK_)/ },
};

export function cloudSignIn(cloud: keyof typeof CLOUDS, env: Env): SignInNeeds {
  const variables = Object.keys(env).filter((name) => CLOUDS[cloud].variables.test(name));
  const named = variables
    .filter((name) => /(FILE|CREDENTIALS|CONFIG|DIR)$/.test(name))
    .flatMap((name) => env[name] ?? []);
  return { variables, files: [inHome(env, CLOUDS[cloud].folder), ...named] };
}
