/** Who extends whom, among a set of policies. */
export class Family {
  readonly #parents = new Map<string, string | null>();
  readonly #children = new Map<string, string[]>();

  constructor(policies: Iterable<{ name: string; extends: string | null }>) {
    for (const { name, extends: parent } of policies) {
      this.#parents.set(name, parent);
      if (parent === null) continue;
      const siblings = this.#children.get(parent);
      if (siblings) siblings.push(name);
      else this.#children.set(parent, [name]);
    }
  }

  has(name: string): boolean {
    return this.#parents.has(name);
  }

  childrenOf(name: string): readonly string[] {
    return this.#children.get(name) ?? [];
  }

  withDescendants(names: Iterable<string>): string[] {
    const found = new Set(names);
    // A loop over a set also visits what is added meanwhile.
    for (const name of found) for (const child of this.childrenOf(name)) found.add(child);
    return [...found];
  }

  withAncestors(names: Iterable<string>): string[] {
    const found = new Set(names);
    for (const name of found) found.add(this.#parents.get(name) ?? name);
    return [...found];
  }
}
