() => {
  // From `Math.random`, so that it repeats when a script is resumed.
  const digit = (place) =>
    place === "y" ? 8 + Math.floor(Math.random() * 4) : Math.floor(Math.random() * 16);
  globalThis.crypto = {
    randomUUID: () =>
      "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (place) => digit(place).toString(16)),
  };
  function clone(value) {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(clone);
    if (value instanceof Date) return new Date(value);
    if (value instanceof Map || value instanceof Set) return new value.constructor(clone([...value]));
    if (ArrayBuffer.isView(value)) return value.slice();
    return Object.fromEntries(clone(Object.entries(value)));
  }
  globalThis.structuredClone = clone;
};
