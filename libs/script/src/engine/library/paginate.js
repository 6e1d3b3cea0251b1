// Walks an API's pages. It gives every item, or else throws.
(host) => {
  const { at, plain, fieldsOf, itemsOf } = host.require("page");
  const { stated, counted, pageSize, takesCursor } = host.require("next_page");
  const TOTAL =
    /^(x|xwp|odata)?total(count|results|items|size|records|elements|entries|rows|hits|value)?$|^(odata)?count$/;
  const TOTAL_PAGES = /^(x|xwp)?(totalpages|pagecount|numpages|nbpages|lastpage|pages)$/;
  // What APIs answer for a page past the end, if not an empty one.
  const PAST_THE_END = [400, 404, 416, 422];

  const giveUp = (why) => {
    throw new Error(`paginate: ${why}; loop over the pages yourself`);
  };

  // How many items or pages are left, by the first count that the page gives. It is NaN without one.
  function left({ fields, reply }, walk) {
    const headers = Object.entries(reply.headers ?? {}).map(([name, value]) => ({ path: [name], value }));
    const counts = [...headers, ...fields]
      .filter((it) => /^\d+$/.test(it.value))
      .map((it) => [plain(it.path.slice(it.name === "value" ? -2 : -1).join("")), Number(it.value)]);
    const pages = counts.find(([name]) => TOTAL_PAGES.test(name));
    if (pages) return pages[1] - walk.pages.length;
    const totals = counts.filter(([name]) => TOTAL.test(name));
    const total = Math.max(...totals.map(([, value]) => value));
    // A plain `total` or `count` may be that of this page, or a sum of money.
    const isSure = walk.pages.length > 1 || totals.some(([name]) => !/^(total|count)$/.test(name));
    return total > walk.count || (isSure && total === walk.count) ? total - walk.count : Number.NaN;
  }

  // `{ next }`, and how it was found. Nothing after the last page.
  function nextStep(page, said, walk) {
    if (said.next) return { next: said.next, isStated: true };
    const rest = left(page, walk);
    const isOver = said.hasMore === false || walk.step.isStated || page.items.length === 0 || rest <= 0;
    if (isOver && !said.hasMore) return;
    const hasMore = said.hasMore || rest > 0;
    const step = counted(page, hasMore);
    const hasShrunk = page.items.length < walk.pages[0].length;
    const isShort = hasShrunk || page.items.length < pageSize(page);
    if (step.next) return { ...step, mayEnd: !hasMore || (hasShrunk && !said.hasMore), isShort };
    if (hasMore) giveUp("there are more pages, but not a known way to ask for them");
    if (page.items.length >= pageSize(page) && (Array.isArray(page.reply.data) || !takesCursor(page)))
      giveUp("the page is full, so there may be more, but there is no known way to ask for them");
  }

  // Nothing if the page that was tried turns out to lie past the end.
  async function fetchPage(call, { next: args, mayEnd, isShort }, path) {
    try {
      const { parameters, ...reply } = await call.response(args, true);
      const fields = fieldsOf(reply.data);
      return { args, parameters, reply, fields, ...itemsOf(reply.data, fields, path) };
    } catch (error) {
      // After a full page, a 400 is as likely to be a cap on how deep the API goes.
      const isPast = PAST_THE_END.includes(error.status) && (isShort || [404, 416].includes(error.status));
      if (!mayEnd || !isPast) throw error;
    }
  }

  // Paths may start at the reply, or at an item.
  function narrowed({ reply, items, path }, fields) {
    if (fields === undefined || items.length === 0) return items;
    const narrow = (value) => JSON.parse(host.narrow(JSON.stringify(value), JSON.stringify(fields)));
    return at(narrow(reply.data), path) ?? narrow(items);
  }

  async function allItems(tool, given, { limit = Infinity, items: field } = {}) {
    const call = typeof tool === "string" ? tools[tool] : tool;
    if (!call?.response)
      throw new TypeError("paginate takes the tool itself, as in paginate(tools.NAME, arguments)");
    // The API is not asked for `_fields`, which would drop its cursor.
    const { _fields, ...first } = given ?? {};
    const walk = { pages: [], count: 0, step: { next: first }, asked: new Set() };
    let [path, previous] = [field?.split("."), []];
    while (walk.step) {
      const { step, asked } = walk;
      if (asked.size === asked.add(JSON.stringify(step.next)).size) giveUp("the API's pages go in a circle");
      const page = await fetchPage(call, step, path);
      if (!page) break;
      const said = stated(page);
      const keys = page.items.map((it) => JSON.stringify(it?.id ?? it));
      const isRepeat = keys.length > 0 && `${keys}` === `${previous}`;
      if (isRepeat && !step.mayRepeat && !(step.isStated && said.hasMore === false)) {
        // Some APIs answer a page past the end with the last one.
        if (step.mayEnd) break;
        giveUp("there are more pages, but the API gave the same one again");
      }
      if (step.isById && !new Set(keys).isDisjointFrom(new Set(previous)))
        giveUp("the API did not go on after the last id");
      if (!(isRepeat && step.mayRepeat)) {
        walk.pages.push(narrowed(page, _fields));
        walk.count += keys.length;
      }
      [path, previous] = [page.path, keys];
      walk.step = walk.count < limit && nextStep(page, said, walk);
    }
    return walk.pages.flat().slice(0, limit);
  }

  globalThis.paginate = (...given) => {
    // Taken before the first wait, while it still holds the script's line.
    const { stack } = new Error();
    return allItems(...given).catch((error) => {
      throw error instanceof Error ? Object.assign(error, { stack }) : error;
    });
  };
};
