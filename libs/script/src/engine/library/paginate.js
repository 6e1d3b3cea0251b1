() => {
  const plain = (name) => name.toLowerCase().replace(/[^a-z]/g, "");
  const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
  const NEXT =
    /^(next(page)?(token|cursor|marker|offset|link|url|uri)?|odatanextlink|endcursor|continuationtoken|cursor|after)$/;
  const CURSORS = [
    "cursor",
    "pagetoken",
    "startcursor",
    "after",
    "pagecursor",
    "marker",
    "continuationtoken",
  ];
  const OFFSETS = ["offset", "startat", "skip", "start"];
  const PAGES = ["page", "pagenumber"];

  // The fields beside a page's items, and those of objects such as `meta` and `paging.next`, by their plain names.
  function fieldsOf(page, depth = 3) {
    if (!isRecord(page) || depth === 0) return [];
    return Object.entries(page).flatMap(([name, value]) =>
      isRecord(value) ? fieldsOf(value, depth - 1) : [[plain(name), value]],
    );
  }

  function itemsOf(page, field) {
    if (Array.isArray(page)) return page;
    if (page === null) return [];
    if (!isRecord(page)) throw new TypeError("paginate: the result is not a list");
    if (field) return field.split(".").reduce((value, name) => value?.[name], page) ?? [];
    const lists = Object.keys(page).filter((name) => Array.isArray(page[name]));
    const filled = lists.filter((name) => page[name].length);
    const usual = lists.find((name) => /^(items|data|results|values?|records)$/.test(name));
    if (usual || filled.length === 1) return page[usual ?? filled[0]];
    if (
      filled.length === 0 &&
      !Object.values(page).some((it) => fieldsOf(it).some(([, value]) => value?.[0]?.constructor === Object))
    )
      return [];
    throw new TypeError(
      `paginate: say which field holds the items, as in { items: "NAME" }; there are ${Object.keys(page).join(", ")}`,
    );
  }

  // The arguments that change for the next page: null if there is none, and undefined if the page does not say.
  function statedChange(fields, parameter, args) {
    let change;
    for (const [name, value] of fields.filter(([name, value]) => NEXT.test(name) && !Array.isArray(value))) {
      if (value === null || value === "" || value === false) {
        // These two may only repeat the request's own.
        if (name !== "cursor" && name !== "after") change = null;
        continue;
      }
      if (/^(https?:\/\/|\/|\?).*=/.test(value) && `${value}`.includes("?")) {
        const query = [...new URL(value, "http://api/").searchParams];
        const known = query.map(([key, text]) => [parameter(plain(key)), text]);
        const changed = known.filter(([key, text]) => key && `${args[key]}` !== text);
        if (changed.length) return Object.fromEntries(changed);
        continue;
      }
      const counters = typeof value === "number" ? [...PAGES, ...OFFSETS] : [];
      const argument = parameter(name, name.replace(/^next/, ""), ...counters, ...CURSORS, ...PAGES);
      if (argument && value !== true && args[argument] !== value) return { [argument]: value };
    }
    return change;
  }

  function nextArguments({ data, next, has_more, parameters }, args, items, walk) {
    const parameter = (...names) =>
      names.map((name) => parameters.find((it) => plain(it) === name)).find(Boolean);
    const fields = fieldsOf(data);
    const field = (pattern) => fields.find(([name]) => pattern.test(name))?.[1];
    const isLast =
      field(/^(islast|last|lastpage)$/) === true || field(/^(hasmore|hasnext|hasnextpage|more)$/) === false;
    if (isLast && !next) return;
    const change = next ?? statedChange(fields, parameter, args);
    if (change) {
      walk.isTold = true;
      return { ...args, ...change };
    }
    const hasMore = has_more || field(/^(hasmore|hasnext|hasnextpage|more)$/) === true;
    const total = field(/^total(count|results|items)?$/);
    if (
      !hasMore &&
      (change === null || walk.isTold || items.length === 0 || walk.count >= (total ?? Infinity))
    )
      return;

    const [page, offset, after] = [parameter(...PAGES), parameter(...OFFSETS), parameter("startingafter")];
    if (after && items.at(-1)?.id !== undefined) return { ...args, [after]: items.at(-1).id };
    if (page) {
      const number = args[page] ?? field(/^(page|pagenumber|currentpage)$/);
      // Pages are counted from 0 or from 1, so the first may come twice.
      walk.mayRepeat = number === undefined;
      return { ...args, [page]: Number(number ?? 0) + 1 };
    }
    if (offset) return { ...args, [offset]: Number(args[offset] ?? 0) + items.length };
    if (
      hasMore ||
      walk.count < total ||
      fields.some(([name, value]) => name.startsWith("next") && NEXT.test(name) && value)
    ) {
      throw new Error(
        "paginate: there are more pages, but not a known way to ask for them; loop over them yourself",
      );
    }
  }

  async function allItems(tool, first = {}, { limit = Infinity, items: field } = {}) {
    const call = typeof tool === "string" ? tools[tool] : tool;
    if (!call?.response)
      throw new TypeError("paginate takes the tool itself, as in paginate(tools.NAME, arguments)");
    const [pages, walk] = [[], { count: 0, isTold: false, mayRepeat: false }];
    let previous;
    for (let args = first; args && walk.count < limit; ) {
      const response = await call.response(args, true);
      const items = itemsOf(response.data, field);
      const text = JSON.stringify(items);
      // Some APIs answer a page past the end with the last one.
      const isRepeat = items.length > 0 && text === previous && !walk.isTold;
      if (isRepeat && !walk.mayRepeat) break;
      previous = text;
      if (!isRepeat) {
        pages.push(items);
        walk.count += items.length;
      }
      args = nextArguments(response, args, items, walk);
    }
    return pages.flat().slice(0, limit);
  }

  globalThis.paginate = (...given) => {
    // Taken before the first wait, while it still holds the script's line.
    const { stack } = new Error();
    return allItems(...given).catch((error) => {
      throw error instanceof Error ? Object.assign(error, { stack }) : error;
    });
  };
};
