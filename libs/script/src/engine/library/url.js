(host) => {
  const text = (value) => `${value}`.toWellFormed();
  // For the parameters of a URL, what writes them back to it.
  const owners = new WeakMap();

  class URLSearchParams {
    #pairs = [];
    constructor(given = "") {
      if (typeof given === "object") {
        const pairs = given[Symbol.iterator] ? [...given] : Object.entries(given);
        this.#pairs = pairs.map(([name, value]) => [text(name), text(value)]);
        return;
      }
      const parts = host.parseQuery(text(given).replace(/^\?/, ""));
      for (let at = 0; at < parts.length; at += 2) this.#pairs.push([parts[at], parts[at + 1]]);
    }
    #become(pairs) {
      this.#pairs = pairs;
      owners.get(this)?.(`${this}`);
    }
    get size() {
      return this.#pairs.length;
    }
    getAll(name) {
      return this.#pairs.filter(([key]) => key === text(name)).map(([, value]) => value);
    }
    get(name) {
      return this.getAll(name)[0] ?? null;
    }
    has(name) {
      return this.get(name) !== null;
    }
    append(name, value) {
      this.#become([...this.#pairs, [text(name), text(value)]]);
    }
    delete(name) {
      this.#become(this.#pairs.filter(([key]) => key !== text(name)));
    }
    set(name, value) {
      const first = this.#pairs.findIndex(([key]) => key === text(name));
      const others = this.#pairs.filter(([key]) => key !== text(name));
      this.#become(others.toSpliced(first < 0 ? others.length : first, 0, [text(name), text(value)]));
    }
    sort() {
      this.#become(this.#pairs.toSorted(([a], [b]) => (a > b) - (a < b)));
    }
    entries() {
      return this.#pairs.map((pair) => [...pair]).values();
    }
    keys() {
      return this.entries().map(([name]) => name);
    }
    values() {
      return this.entries().map(([, value]) => value);
    }
    forEach(visit) {
      for (const [name, value] of this) visit(value, name, this);
    }
    [Symbol.iterator]() {
      return this.entries();
    }
    toString() {
      return this.#pairs.map((pair) => pair.map((part) => host.encodeQueryPart(part)).join("=")).join("&");
    }
  }

  const parse = (input, base) => host.parseUrl(text(input), base === undefined ? undefined : text(base));

  class URL {
    #parts;
    #parameters;
    constructor(input, base) {
      this.#become(parse(input, base));
    }
    #become(parts) {
      if (!parts) throw new TypeError("Invalid URL");
      this.#parts = JSON.parse(parts);
    }
    static canParse(input, base) {
      return Boolean(parse(input, base));
    }
    static parse(input, base) {
      return URL.canParse(input, base) ? new URL(input, base) : null;
    }
    static {
      for (const part of "href origin protocol username password host hostname port pathname search hash".split(
        " ",
      )) {
        Object.defineProperty(URL.prototype, part, {
          get() {
            return this.#parts[part];
          },
          set(value) {
            this.#become(host.changeUrl(this.href, part, text(value)));
            if (part === "href" || part === "search") this.#parameters = undefined;
          },
        });
      }
    }
    get searchParams() {
      this.#parameters ??= new URLSearchParams(this.search);
      owners.set(this.#parameters, (query) => this.#become(host.changeUrl(this.href, "search", query)));
      return this.#parameters;
    }
    toString() {
      return this.href;
    }
    toJSON() {
      return this.href;
    }
  }
  Object.assign(globalThis, { URL, URLSearchParams });
};
