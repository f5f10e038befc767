/** Variables that hold a vendor's key: one of `prefixes`, then a name that ends as a secret's does; or one of `others`. */
export function keysOf(prefixes: string, ...others: string[]): RegExp {
  return new RegExp(`^(?:${[`(?:${prefixes})_(?:\\w+_)?(?:KEY|TOKEN|SECRET|HEADERS)`, ...others].join("|")})$`, "i");
}
