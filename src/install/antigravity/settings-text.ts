import { isDeepStrictEqual } from "node:util";
import Hjson from "hjson";
import { applyEdits, modify, type ParseError, parse as parseJsonc } from "jsonc-parser";
import type { Wire } from "../../acpclient/adapter.js";
import { asWire, isWire } from "../../acpclient/wire/values.js";

/** Values to set, by section and key. `undefined` removes one. */
export type Changes = Record<string, Wire>;

const HJSON_STYLE = { quotes: "all", separator: true, bracesSameLine: true, multiline: "off", keepWsc: true } as const;
const JSON_STYLE = { formattingOptions: { insertSpaces: true, tabSize: 2, insertFinalNewline: true } };

/** As the server reads it. */
export function parse(bytes: Buffer | undefined): Wire {
  return Hjson.parse(new TextDecoder().decode(bytes));
}

/** The very same bytes if there is nothing to change. */
export function edited(bytes: Buffer | undefined, changes: Changes): Buffer | undefined {
  for (const [section, values] of Object.entries(changes)) {
    for (const [key, value] of Object.entries(values)) {
      if (asWire(parse(bytes)[section])[key] === value) continue;
      bytes = Buffer.from(withValue(new TextDecoder().decode(bytes), section, key, value));
    }
  }
  return bytes;
}

/** JSON, with or without comments, is edited in place. Other Hjson has to be printed anew. */
function withValue(text: string, section: string, key: string, value: unknown): string {
  const settings: Wire = Hjson.parse(text, { keepWsc: true });
  const hadSection = isWire(settings[section]);
  // Formatting touches the lines around an edit, so it is only for a key that is new.
  const style = key in asWire(settings[section]) ? {} : JSON_STYLE;
  if (!hadSection) settings[section] = {};
  asWire(settings[section])[key] = value;
  if (value === undefined) delete asWire(settings[section])[key];

  const errors: ParseError[] = [];
  parseJsonc(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors.length === 0) {
    const [path, replacement] = hadSection ? [[section, key], value] : [[section], settings[section]];
    const spliced = applyEdits(text, modify(text, path, replacement, style));
    // The two libraries disagree on which of two equal keys counts.
    if (isDeepStrictEqual(Hjson.parse(spliced)[section], settings[section])) return spliced;
  }
  return `${Hjson.stringify(settings, HJSON_STYLE).trimEnd()}\n`;
}
