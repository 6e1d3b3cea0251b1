(host) => {
  const { parse, stringify, rawJSON } = JSON;
  JSON.parse = (text, reviver) => {
    if (!host.mayHoldBigInteger(`${text}`)) return parse(text, reviver);
    return parse(text, function (key, value, context) {
      const isBig =
        typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context.source);
      const exact = isBig ? BigInt(context.source) : value;
      return reviver ? reviver.call(this, key, exact, context) : exact;
    });
  };
  // A replacer gets a BigInt as it is, and not what `toJSON` has made of it.
  JSON.stringify = (root, replacer, space) => {
    if (typeof replacer !== "function") return stringify(root, replacer, space);
    function replace(key, value) {
      const replaced = replacer.call(this, key, typeof this[key] === "bigint" ? this[key] : value);
      return typeof replaced === "bigint" ? replaced.toJSON() : replaced;
    }
    return stringify(root, replace, space);
  };
  // Each would otherwise throw, or become `{}`.
  const define = (type, convert) =>
    Object.defineProperty(type.prototype, "toJSON", {
      value() {
        return convert(this);
      },
      writable: true,
      configurable: true,
    });
  define(BigInt, (integer) => rawJSON(`${integer}`));
  define(Error, (error) => ({ name: error.name, message: error.message, ...error }));
  define(Map, Object.fromEntries);
  define(Set, Array.from);
  define(Iterator, Array.from);
  define(Promise, () => {
    throw new TypeError("a promise was used as a value: an await, or a Promise.all, is missing");
  });
};
