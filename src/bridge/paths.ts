import { placesOf, wayDown } from "../acpclient/paths.js";

/** Whether `path` surely lies in `folder`, with all links followed. Both are absolute. */
export function isInside(folder: string, path: string): boolean {
  const [root] = placesOf(folder, folder);
  const places = placesOf(path, folder);
  return root !== undefined && places.length > 0 && places.every((place) => wayDown(root, place) !== undefined);
}
