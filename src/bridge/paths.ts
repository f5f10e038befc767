import { leadsInto, placesOf } from "../acpclient/paths.js";

/** Whether `path` surely lies in `folder`, with all links followed in both. They are absolute. */
export function liesIn(folder: string, path: string): boolean {
  return leadsInto(placesOf(folder, folder), path, folder);
}
