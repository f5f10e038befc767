/** A binary heap that gives out the item with the lowest `order` first. */
export class Heap<Item extends { order: number }> {
  readonly #items: Item[] = [];

  peek(): Item | undefined {
    return this.#items[0];
  }

  push(item: Item): void {
    let at = this.#items.length;
    for (; at > 0 && this.#orderAt((at - 1) >> 1) > item.order; at = (at - 1) >> 1) {
      this.#items[at] = this.#items[(at - 1) >> 1] as Item;
    }
    this.#items[at] = item;
  }

  dropFirst(): void {
    const last = this.#items.pop();
    if (!last || this.#items.length === 0) return;
    let at = 0;
    for (;;) {
      const left = at * 2 + 1;
      const child = this.#orderAt(left + 1) < this.#orderAt(left) ? left + 1 : left;
      if (this.#orderAt(child) >= last.order) break;
      this.#items[at] = this.#items[child] as Item;
      at = child;
    }
    this.#items[at] = last;
  }

  #orderAt(index: number): number {
    return this.#items[index]?.order ?? Number.POSITIVE_INFINITY;
  }
}
