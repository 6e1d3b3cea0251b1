// Reads one page of an API's list: its items, and the fields around them.
() => {
  const MAX_DEPTH = 4;
  const USUAL = /^(items|data|results?|values?|records|hits|content|entries|resources|docs|rows|edges)$/;
  // What these hold is neither the items nor the way to the next page.
  const ASIDE =
    /^(errors|warnings|included|includes|schemas|sort|prev|previous|previouspage|first|last|self)$/;

  const plain = (name) => name.toLowerCase().replace(/[^a-z]/g, "");
  const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
  const at = (value, path) => path.reduce((inner, key) => inner?.[key], value);

  // Each field outside any list. `paging.next.after` gets the name `nextafter`, and a link with `rel: "next"` `nextlink`.
  function fieldsOf(record, above = []) {
    if (!isRecord(record) || above.length === MAX_DEPTH) return [];
    const prefix = /^next(page)?$/.test(plain(above.at(-1) ?? "")) ? "next" : "";
    return Object.entries(record).flatMap(([key, value]) => {
      const [name, path] = [prefix + plain(key), [...above, key]];
      if (typeof value === "object" && ASIDE.test(name)) return [];
      if (Array.isArray(value) && /links?$/.test(name) && value.some((it) => it?.rel ?? it?.relation)) {
        const next = value.find((it) => (it?.rel ?? it?.relation) === "next");
        return [{ name: "nextlink", path, value: next?.href ?? next?.url }];
      }
      return isRecord(value) && name !== "lastevaluatedkey" ? fieldsOf(value, path) : [{ name, path, value }];
    });
  }

  function onlyList(lists) {
    const depth = Math.min(...lists.map((it) => it.path.length));
    const outermost = lists.filter((it) => it.path.length === depth);
    const usual = outermost.filter((it) => USUAL.test(it.name));
    const candidates = usual.length ? usual : outermost;
    const filled = candidates.filter((it) => it.value.length);
    if (filled.length === 1) return filled[0];
    if (filled.length) return;
    // An empty list may be the items, or lie beside them.
    const records = lists.filter((it) => isRecord(it.value[0]));
    return usual[0] ?? (records.length ? onlyList(records) : candidates[0]);
  }

  // `path` is where the items are, if that is known. The result's is absent while no page has shown it.
  function itemsOf(data, fields, path) {
    if (Array.isArray(data)) return { items: data, path: [] };
    if (data === null) return { items: [], path };
    if (!isRecord(data)) throw new TypeError("paginate: the result is not a list");
    const lists = fields.filter((it) => Array.isArray(it.value));
    const list = path ? { path, value: at(data, path) } : onlyList(lists);
    const isEmpty = !list?.value?.length;
    const error = data.error || data.errors?.[0] || /^(error|fail)/i.test(data.status);
    if (data.ok === false || data.success === false || (error && isEmpty))
      throw new Error(`paginate: the API reported an error: ${JSON.stringify(data).slice(0, 500)}`);
    if (Array.isArray(list?.value)) return { items: list.value, path: isEmpty ? path : list.path };
    // Many APIs leave an empty list out.
    if ((list?.value ?? null) === null && !lists.some((it) => it.value.length)) return { items: [], path };
    const names = lists.length ? lists.map((it) => it.path.join(".")) : Object.keys(data);
    throw new TypeError(
      `paginate: say which field holds the items, as in { items: "NAME" }; there are ${names.join(", ")}`,
    );
  }

  return { plain, isRecord, at, fieldsOf, itemsOf };
};
