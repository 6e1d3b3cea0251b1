// Walks an API's pages. Where there is a sign of items that it cannot reach, it throws.
(host) => {
  const { at, narrow, plain, fieldsOf, itemsOf } = host.require("page");
  const { stated, counted, pageSize, takesCursor, startsLater } = host.require("next_page");
  const TOTAL =
    /^(x|xwp|odata)?total(count|results|items|size|records|elements|entries|rows|hits|value)?$|^((odata)?count|numfound|contentrange)$/;
  const TOTAL_PAGES = /^(x|xwp)?(totalpages|pagecount|numpages|nbpages|pages)$/;

  const giveUp = (why) => {
    throw new Error(`paginate: ${why}`);
  };

  // How many items are left, or else how many pages. It is NaN if the page has no count that can be trusted.
  function left(page, walk) {
    const { fields, reply } = page;
    const headers = Object.entries(reply.headers ?? {}).map(([name, value]) => ({
      path: [name],
      value: name === "content-range" ? value.split("/")[1] : value,
    }));
    const counts = [...headers, ...fields]
      .filter((it) => /^\d+$/.test(it.value) && !walk.startsLater)
      .map((it) => [plain(it.path.slice(it.name === "value" ? -2 : -1).join("")), Number(it.value)]);
    // Where `count` is an argument, it is the size of a page.
    const isSize = (name) => name === "count" && page.parameters.some((it) => it.name === name);
    const totals = counts.filter(([name]) => TOTAL.test(name) && !isSize(name));
    const total = Math.max(...totals.map(([, value]) => value));
    // A plain `total` or `count` may be that of this page, or a sum of money.
    const isSure =
      walk.pages.length > 1 || !counted(page).next || totals.some(([name]) => !/^(total|count)$/.test(name));
    if (total > walk.count || (isSure && total === walk.count)) return total - walk.count;
    const [, pages] = counts.find(([name]) => TOTAL_PAGES.test(name)) ?? [];
    return pages >= walk.pages.length ? pages - walk.pages.length : Number.NaN;
  }

  // `{ next }`, and how it was found. Nothing after the last page.
  function nextStep(page, said, walk) {
    const [count, rest] = [page.items.length, left(page, walk)];
    if (said.next) return { next: said.next, isStated: true };
    if (said.isSameCursor && count) return { next: page.args, mayEnd: true };
    if (!said.hasMore && (said.hasMore === false || walk.step.isStated || count === 0)) {
      // A total may be an estimate, but a list that stops after whole pages has met a cap.
      const isWhole = walk.pages.length > 1 && walk.count % walk.pages[0].length === 0;
      if (rest > 0 && isWhole && !takesCursor(page))
        giveUp(
          `the API stops after ${walk.count} items, short of its total. Narrow the query, or set a limit`,
        );
      return;
    }
    const hasShrunk = count < walk.pages[0].length;
    const isShort = hasShrunk || count < pageSize(page);
    // After a full page, the next is tried in case the count meant something else.
    if (rest === 0 && !said.hasMore && (isShort || walk.pages.length === 1)) return;
    const hasMore = said.hasMore || rest > 0;
    const step = counted(page, hasMore);
    // Otherwise a 400 is as likely to be a cap on how deep the API goes.
    const mayBeRefused = isShort || rest <= 0 || walk.startsLater || (step.isText && walk.pages.length === 1);
    if (step.next) return { ...step, mayEnd: !hasMore || (hasShrunk && !said.hasMore), mayBeRefused };
    if (said.hasMore || (rest > 0 && !takesCursor(page)))
      giveUp("there are more pages, but not a known way to ask for them. Loop over them yourself");
    if (count === pageSize(page) && Number.isNaN(rest) && !takesCursor(page))
      giveUp("the page is full, so there may be more. Ask for a larger one");
  }

  // Nothing if the page that was tried turns out to lie past the end.
  async function fetchPage(call, { next: args, mayEnd, mayBeRefused, lastId }, path) {
    try {
      const { parameters, ...reply } = await call.response(args, true);
      const fields = fieldsOf(reply.data);
      const page = { args, parameters, reply, fields, ...itemsOf(reply.data, fields, path) };
      // Some APIs count the item itself among those that follow it.
      return { ...page, skipped: Number(lastId !== undefined && page.items[0]?.id === lastId) };
    } catch (error) {
      const isPast = [404, 416].includes(error.status) || (mayBeRefused && [400, 422].includes(error.status));
      if (!mayEnd || !isPast) throw error;
    }
  }

  // Paths may start at the reply, or at an item.
  function kept({ reply, items, path, skipped }, fields) {
    const isWhole = fields === undefined || items.length === 0;
    return (isWhole ? items : (at(narrow(reply.data, fields), path) ?? narrow(items, fields))).slice(skipped);
  }

  function optionsOf(given) {
    const { limit, items, ...others } = typeof given === "number" ? { limit: given } : (given ?? {});
    if (Object.keys(others).length || typeof (items ?? "") !== "string")
      throw new TypeError('paginate: its options are { limit: NUMBER, items: "FIELD" }');
    return { limit: limit ?? Infinity, path: items?.split(".") };
  }

  async function allItems(tool, given, options) {
    const call = typeof tool === "string" ? tools[tool] : tool;
    if (!call?.response)
      throw new TypeError("paginate takes the tool itself, as in paginate(tools.NAME, arguments)");
    const { _fields, ...first } = given ?? {};
    narrow(null, _fields);
    const walk = { pages: [], count: 0, step: { next: first }, asked: new Set() };
    let { limit, path } = optionsOf(options);
    let previous = [];
    while (walk.step) {
      const { step, asked } = walk;
      const isAskedAgain = asked.size === asked.add(JSON.stringify(step.next)).size;
      if (isAskedAgain && !step.mayEnd) giveUp("the API's pages go in a circle");
      const page = await fetchPage(call, step, path);
      if (!page || (page.skipped && page.items.length === 1)) break;
      const said = stated(page);
      const ids = page.items.map((it) => it?.id);
      const keys = (new Set(ids).size === ids.length && ids[0] !== undefined ? ids : page.items).map((it) =>
        JSON.stringify(it),
      );
      const isRepeat = keys.length > 0 && `${keys}` === `${previous}`;
      if (isRepeat && !step.mayRepeat && !(step.isStated && said.hasMore === false)) {
        // Some APIs answer a page past the end with the last one.
        if (step.mayEnd) break;
        giveUp("there are more pages, but the API gave the same one again");
      }
      if (step.lastId !== undefined && !new Set(keys.slice(page.skipped)).isDisjointFrom(new Set(previous)))
        giveUp("the API did not go on after the last id. Loop over the pages yourself");
      if (!(isRepeat && step.mayRepeat)) {
        walk.pages.push(kept(page, _fields));
        walk.count += keys.length - page.skipped;
      }
      walk.startsLater ??= Boolean(startsLater(page));
      [path, previous] = [page.path, keys];
      walk.step = walk.count < limit && nextStep(page, said, walk);
    }
    return walk.pages.flat().slice(0, limit);
  }

  globalThis.paginate = (...given) => {
    // Taken before the first wait, while it still holds the script's line.
    const { stack } = new Error();
    const all = allItems(...given).catch((error) => {
      throw error instanceof Error ? Object.assign(error, { stack }) : error;
    });
    all[Symbol.asyncIterator] = async function* () {
      yield* await all;
    };
    return all;
  };
};
