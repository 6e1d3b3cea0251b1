() => {
  // From `Math.random`, so that it repeats when a script is resumed.
  const digit = (place) =>
    place === "y" ? 8 + Math.floor(Math.random() * 4) : Math.floor(Math.random() * 16);
  globalThis.crypto = {
    randomUUID: () =>
      "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (place) => digit(place).toString(16)),
  };
  const FIELD = { configurable: true, enumerable: true, writable: true };
  function clone(value, clones) {
    if (typeof value !== "object" || value === null) return value;
    if (clones.has(value)) return clones.get(value);
    if (value instanceof Date || value instanceof RegExp) return new value.constructor(value);
    if (value instanceof Error)
      return Object.assign(new Error(value.message), { name: value.name, ...value });
    if (ArrayBuffer.isView(value)) return value.slice();
    const isCollection = value instanceof Map || value instanceof Set;
    const copy = isCollection ? new value.constructor() : Array.isArray(value) ? [] : {};
    clones.set(value, copy);
    for (const [key, inner] of isCollection ? value.entries() : Object.entries(value)) {
      if (copy instanceof Map) copy.set(clone(key, clones), clone(inner, clones));
      else if (copy instanceof Set) copy.add(clone(inner, clones));
      else Object.defineProperty(copy, key, { ...FIELD, value: clone(inner, clones) });
    }
    return copy;
  }
  globalThis.structuredClone = (value) => clone(value, new Map());
};
