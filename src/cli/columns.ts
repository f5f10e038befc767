/** Makes the function that lays out a row in columns that are wide enough for all of `rows`. */
export function columnsFor(rows: string[][]): (cells: string[]) => string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)) + 2);
  return (cells) =>
    `${cells
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("")
      .trimEnd()}\n`;
}
