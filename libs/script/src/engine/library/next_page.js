// Works out the arguments for an API's next page. Names are matched in lower case, without punctuation.
(host) => {
  const { plain, isRecord, at } = host.require("page");

  // Fields of a reply.
  const HAS_MORE = /^((has|is)?(more|next)(pages?|results|items|data|records)?|istruncated)$/;
  const IS_LAST = /^((is)?last(page)?|endof(stream|records))$/;
  const NEXT =
    /^((odata)?next(?!sync|backward)(page|records|results)?(.*(token|cursor|marker)|cursormark|offset|link|ur[li]|href|path|after|key|id|batch|filename|number|start|startindex)?|(end|after)cursor|continu(e|ation|ationtoken)|paginationtoken|scrollid|lastevaluatedkey)$/;
  // These may only repeat the request's own.
  const POSITION = /^(cursor|after|marker|bookmark|pagetoken|skiptoken|nextstartingafter|offset)$/;
  const DATE = /^\d{4}-\d\d-\d\d/;
  const NO_CURSOR = [undefined, null, "", false, 0, "0", -1];

  // Arguments of a tool, the likeliest first.
  const CURSORS = [
    /^(?!.*(before|prev|end)).*(cursor|cursormark|(page|next|pagination|continuation|skip)token|marker|bookmark|continue|continuation|scrollid|pageinfo|(start|pagination)key)$/,
    /^((page|start|starting)?after|next|token)$/,
  ];
  const PAGE = /^(page(number|num|no|index)?|paginationpage|current|currentpage|p)$/;
  const OFFSET =
    /^((sysparm|page|pagination|result|start)?offset|paginationstart|skip(count)?|start(at|index|position)|limitstart|firstresult)$/;
  const SIZE =
    /^((sysparm|page)?(limit|size)|perpage|ps|count|top|take|first|rows|max(results|items|keys)?)$/;
  const LAST_ID = /^(startingafter|afterid|sinceid|idafter|lastid)$/;
  const LAST_ID_DESCENDING = /^(before|(before|max|until)id)$/;
  // Past this, a `start` or `from` is a time.
  const MAX_OFFSET = 1e8;

  const parameterLike = (parameters, ...patterns) =>
    patterns
      .map((pattern) => {
        const matches = (name) => (typeof pattern === "string" ? name === pattern : pattern.test(name));
        return (
          parameters.find((it) => matches(plain(it.path.join("")))) ??
          parameters.find((it) => matches(plain(it.name)))
        );
      })
      .find(Boolean);
  const takes = (parameter, pattern) => pattern.test(parameter.type ?? "");
  const scalars = (parameters) => parameters.filter((it) => !takes(it, /array|object|boolean/));

  function assign(args, { path: [key, ...rest], type }, value) {
    if (rest.length) return { ...args, [key]: assign(args[key] ?? {}, { path: rest, type }, value) };
    if (type === "string" && !isRecord(value)) return { ...args, [key]: `${value}` };
    return {
      ...args,
      [key]: /integer|number/.test(type) && /^\d{1,15}$/.test(value) ? Number(value) : value,
    };
  }

  function followLink(link, args, parameters) {
    let [next, movesOn, hasUnknown] = [args, false, false];
    const changed = [];
    for (const [key, value] of new URLSearchParams(link.split("#")[0].replace(/^[^?]*/, ""))) {
      const [, object, field] = /^(\w+)\[(\w+)\]$/.exec(key) ?? [];
      const isOpen = parameters.some((it) => `${it.path}` === object && takes(it, /object/));
      const parameter = parameterLike(parameters, plain(key)) ?? (isOpen ? { path: [object, field] } : null);
      hasUnknown ||= !parameter;
      if (!parameter || takes(parameter, /array/) || `${at(args, parameter.path)}` === value) continue;
      next = assign(next, parameter, value);
      changed.push(plain(key));
      movesOn ||= [...CURSORS, PAGE, OFFSET, LAST_ID, /^(start|from|since|before|.+id)$/].some((it) =>
        it.test(plain(key)),
      );
    }
    // A link often spells out defaults, and may have its cursor in a parameter that the tool lacks.
    return movesOn || (!hasUnknown && changed.some((name) => !SIZE.test(name))) ? next : undefined;
  }

  function followCursor({ name, value }, args, parameters) {
    const isLink = /(link|ur[li]|href|path)$/.test(name) || /^https?:\/\/|\?.*=/.test(value);
    const own = [name, name.replace(/^next(page(?=offset))?(?!token$)/, "")];
    const counters = /offset|start/.test(name) ? [OFFSET, "start"] : [PAGE, OFFSET, "start"];
    const isCounter = /^\d+$/.test(value) && !/token|cursor|marker/.test(name);
    const others = isCounter ? [...counters, ...CURSORS] : [...CURSORS, ...counters];
    const usable = isRecord(value) ? parameters : scalars(parameters);
    const parameter = isLink ? parameterLike(usable, name) : parameterLike(usable, ...own, ...others);
    if (parameter) return assign(args, parameter, value);
    return isLink ? followLink(`${value}`, args, parameters) : undefined;
  }

  function isCursor({ name, value }, { fields, args, parameters }, hasMore) {
    if (NO_CURSOR.includes(value) || value === true || Array.isArray(value)) return false;
    if (NEXT.test(name)) return true;
    const parameter = parameterLike(parameters, name, ...CURSORS);
    const isEcho = parameter && `${at(args, parameter.path)}` === `${value}`;
    const isOther =
      name === "offset"
        ? !parameter || (!hasMore && /^\d+$/.test(value)) || value === 1
        : name === "after" && DATE.test(value);
    return (
      POSITION.test(name) &&
      !isEcho &&
      !isOther &&
      Boolean(parameter ?? fields.some((it) => Array.isArray(it.value)))
    );
  }

  // What a page itself says. `hasMore` is absent if it says nothing, and `next` if the tool cannot be asked so.
  function stated(page) {
    const { fields, args, parameters, reply } = page;
    if (reply.next) return { hasMore: true, next: reply.next };
    const flag = (pattern) =>
      fields.find((it) => typeof it.value === "boolean" && pattern.test(it.name))?.value;
    const says = flag(HAS_MORE) ?? (flag(IS_LAST) === undefined ? undefined : !flag(IS_LAST));
    if (says === false) return { hasMore: false };
    const cursors = fields.filter((it) => isCursor(it, page, says));
    const rank = (it) => (typeof it.value === "number" ? 2 : Number(!NEXT.test(it.name)));
    cursors.sort((a, b) => rank(a) - rank(b));
    const all = cursors.map((it) => followCursor(it, args, parameters)).filter(Boolean);
    const next = all.find((it) => JSON.stringify(it) !== JSON.stringify(args));
    if (next || says || reply.has_more || flag(/^truncated$/)) return { hasMore: true, next };
    // The same cursor again ends some APIs' lists, and goes on with others.
    if (cursors.length) return all.length ? { isSameCursor: true } : { hasMore: true };
    const isNone = (it) => NEXT.test(it.name) && it.value !== undefined && NO_CURSOR.includes(it.value);
    return { hasMore: fields.some(isNone) ? false : undefined };
  }

  // The tool's arguments for a page's number and for an offset, unless they were given as something else.
  function counters({ args, parameters }) {
    const all = scalars(parameters).filter((it) => Number(at(args, it.path) ?? 0) < MAX_OFFSET);
    const numbers = all.filter((it) => takes(it, /integer|number/));
    // Beside an end, these are times.
    const isRange = parameterLike(numbers, /^(to|end|until|stop)$/) && !parameterLike(numbers, "limit");
    const offset =
      parameterLike(all, OFFSET) ??
      (isRange ? undefined : parameterLike(numbers, /^(start|from)$/)) ??
      (parameterLike(all, "max") && parameterLike(numbers, "first"));
    const page = parameterLike(offset ? numbers : all, PAGE);
    return { page: offset && at(args, offset.path) !== undefined ? undefined : page, offset };
  }

  // The next page by number, by offset or by the last item's id. `hasMore` says that there is known to be one.
  function counted(current, hasMore) {
    const { fields, items, args, reply } = current;
    const field = (pattern) => fields.find((it) => pattern.test(it.name))?.value;
    const { page, offset } = counters(current);
    if (page) {
      const first = page.default ?? field(PAGE);
      const number = Number(at(args, page.path) ?? (`${first}` === "1" ? 1 : 0));
      // Pages are counted from 0 or from 1, so the first may come twice.
      const mayRepeat = number === 0 && `${first}` !== "0";
      return { next: assign(args, page, number + 1), mayRepeat, isText: page.type === "string" };
    }
    const given = offset && at(args, offset.path);
    const isBare = Array.isArray(reply.data);
    // An offset that is text is a cursor, unless the reply has no place for one.
    if (offset && (offset.type !== "string" || hasMore || isBare || given !== undefined)) {
      const start = Number(given ?? field(/^start(index|position)?$/) ?? offset.default ?? 0);
      return { next: assign(args, offset, (given || start === 1 ? start : 0) + items.length) };
    }
    return afterLastId(current, hasMore || isBare || items.length === pageSize(current));
  }

  function afterLastId({ fields, items, args, parameters }, isLikely) {
    const lastId = fields.find((it) => it.name === "lastid")?.value ?? items.at(-1)?.id;
    // Beside `has_more`, `after` means later in the list, whatever its order.
    const descends = !fields.some((it) => HAS_MORE.test(it.name)) && Number(items[0]?.id) > Number(lastId);
    const patterns = descends
      ? [LAST_ID_DESCENDING, "startingafter", "marker"]
      : [LAST_ID, "marker", ...(isLikely ? ["after"] : [])];
    const parameter = parameterLike(scalars(parameters), ...patterns);
    if (!parameter || lastId === undefined || DATE.test(at(args, parameter.path))) return {};
    return { next: assign(args, parameter, lastId), lastId, isText: parameter.type === "string" };
  }

  // How many items were asked for, if that is known.
  function pageSize(page) {
    const { offset } = counters(page);
    const sizes = page.parameters.filter((it) => it !== offset && parameterLike([it], SIZE));
    const given = sizes.map((it) => at(page.args, it.path)).find(Boolean);
    return Number(given ?? sizes.find((it) => it.default)?.default);
  }

  const takesCursor = ({ parameters }) =>
    Boolean(parameterLike(parameters, CURSORS[0])) || parameterLike(parameters, OFFSET)?.type === "string";

  function startsLater(first) {
    const { page, offset } = counters(first);
    return (
      (page && at(first.args, page.path) > (page.default ?? 1)) || (offset && at(first.args, offset.path) > 0)
    );
  }

  return { stated, counted, pageSize, takesCursor, startsLater };
};
