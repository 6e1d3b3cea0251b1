// Reads one page of an API's list: its items, and the fields around them.
(host) => {
  const MAX_DEPTH = 7;
  const USUAL = /^(items|list|data|results?|values?|records|hits|content|entries|resources|docs|rows|edges)$/;
  // What these hold is neither the items nor the way to the next page.
  const ASIDE =
    /^(errors|warnings|warningmessages|includes|facets|sort|prev|previous|previouspage|first|last|self)$/;

  const plain = (name) => name.toLowerCase().replace(/[^a-z]/g, "");
  const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
  const at = (value, path) => path.reduce((inner, key) => inner?.[key], value);

  // Each field outside any list. `paging.next.after` gets the name `nextafter`, and a link with `rel: "next"` `nextlink`.
  function fieldsOf(record, above = []) {
    if (!isRecord(record) || above.length === MAX_DEPTH) return [];
    const prefix = /^next(page)?$/.test(plain(above.at(-1) ?? "")) ? "next" : "";
    return Object.entries(record).flatMap(([key, value]) => {
      const [name, path] = [prefix + plain(key), [...above, key]];
      const isOfProtocol = key === "_shards" || (key === "schemas" && /^urn:/.test(value?.[0]));
      if (isOfProtocol || (typeof value === "object" && ASIDE.test(name))) return [];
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
    if (filled.length) return filled.length === 1 ? filled[0] : undefined;
    // An empty list may be the items, or lie beside the `result` that holds them.
    const inner = lists.filter((it) => it.value.length && it.path.some((key) => USUAL.test(plain(key))));
    return usual[0] ?? (inner.length ? onlyList(inner) : candidates[0]);
  }

  // Some APIs report one with the status 200.
  function isError(data, list) {
    const message = data.message ?? data.msg ?? data.errmsg ?? "ok";
    if (data.ok === false || data.success === false) return true;
    const hasError = Boolean(data.errors?.[0] || (data.error && data.error.code !== "ok"));
    if (Array.isArray(list)) return list.length === 0 && hasError;
    return hasError || !/^(ok|success)/i.test(message) || data.status === "error";
  }

  // `path` is where the items are, if that is known. The result's is absent while no page has shown it.
  function itemsOf(data, fields, path) {
    if (Array.isArray(data)) return { items: data, path: [] };
    if (data === null) return { items: [], path };
    if (!isRecord(data)) throw new TypeError("paginate: the result is not a list");
    const lists = fields.filter((it) => Array.isArray(it.value));
    const list = path ? { path, value: at(data, path) } : onlyList(lists);
    if (isError(data, list?.value))
      throw new Error(`paginate: the API gave no list, but ${JSON.stringify(data).slice(0, 500)}`);
    if (Array.isArray(list?.value)) return { items: list.value, path: list.value.length ? list.path : path };
    // Many APIs leave an empty list out.
    const hasRecords = fields.some((it) =>
      Array.isArray(it.value) ? it.value.length : it.name === "id" && it.path.length > 2,
    );
    if ((list?.value ?? null) === null && !hasRecords) return { items: [], path };
    const names = lists.length ? lists.map((it) => it.path.join(".")) : Object.keys(data);
    throw new TypeError(
      `paginate: say which field holds the items, as in { items: "NAME" }; there are ${names.join(", ")}`,
    );
  }

  // Applies `_fields`, which is never sent with the call, since it would drop the API's cursor.
  const narrow = (value, fields) =>
    fields === undefined ? value : JSON.parse(host.narrow(JSON.stringify(value), JSON.stringify(fields)));

  return { narrow, plain, isRecord, at, fieldsOf, itemsOf };
};
