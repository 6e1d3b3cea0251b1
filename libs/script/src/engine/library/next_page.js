// Works out the arguments for an API's next page. Names are matched in lower case, without punctuation.
(host) => {
  const { plain, isRecord, at } = host.require("page");

  // Fields of a reply.
  const HAS_MORE = /^((has|is)?(more|next)(pages?|results|items|data|records)?|(is)?truncated)$/;
  const IS_LAST = /^((is)?last(page)?|endof(stream|records))$/;
  const NEXT =
    /^((odata)?next(?!sync)(page|records|results)?(.*(token|cursor|marker)|cursormark|offset|link|ur[li]|href|path|after|key|id|number|start|startindex)?|(end|after)cursor|continu(e|ation|ationtoken)|paginationtoken|lastevaluatedkey)$/;
  // These may only repeat the request's own.
  const POSITION = /^(cursor|after|marker|bookmark|pagetoken|scrollid|offset)$/;
  const NO_CURSOR = [undefined, null, "", false, 0, "0", -1];

  // Arguments of a tool, the likeliest first.
  const CURSORS = [
    /^(?!.*(before|prev|end)).*(cursor|cursormark|(page|next|pagination|continuation|skip)token|marker|bookmark|continue|continuation|scrollid|startkey)$/,
    /^((page|start|starting)?after|next|token)$/,
  ];
  const PAGE = /^(page(number|num|no|index)?|currentpage|p)$/;
  const OFFSET = /^((sysparm|page|result|start)?offset|skip|start(at|index|position)|firstresult)$/;
  const SIZE =
    /^((sysparm|page)?(limit|size)|perpage|ps|count|top|take|first|rows|max(results|items|keys)?)$/;
  const LAST_ID = /^(startingafter|afterid|sinceid|idafter)$/;

  const parameterLike = (parameters, ...patterns) =>
    patterns
      .map((pattern) => {
        const matches = (name) => (typeof pattern === "string" ? name === pattern : pattern.test(name));
        return (
          parameters.find((it) => matches(plain(it.path.join("")))) ??
          parameters.find((it) => matches(plain(it.path.at(-1))))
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

  function isCursor({ name, value }, args, parameters) {
    if (NO_CURSOR.includes(value) || value === true || Array.isArray(value)) return false;
    if (NEXT.test(name)) return true;
    const parameter = parameterLike(parameters, name, ...CURSORS);
    const isEcho = parameter && `${at(args, parameter.path)}` === `${value}`;
    const isDefault = name === "offset" ? !parameter || value === 1 : /^\d{4}-\d\d-\d\d/.test(value);
    return POSITION.test(name) && !isEcho && !isDefault;
  }

  // What a page itself says. `hasMore` is absent if it says nothing, and `next` if the tool cannot be asked so.
  function stated({ fields, args, parameters, reply }) {
    if (reply.next) return { hasMore: true, next: reply.next };
    const flag = (pattern) =>
      fields.find((it) => typeof it.value === "boolean" && pattern.test(it.name))?.value;
    const says = flag(HAS_MORE) ?? (flag(IS_LAST) === undefined ? undefined : !flag(IS_LAST));
    if (says === false) return { hasMore: false };
    const cursors = fields.filter((it) => isCursor(it, args, parameters));
    cursors.sort((a, b) => NEXT.test(b.name) - NEXT.test(a.name));
    const all = cursors.map((it) => followCursor(it, args, parameters)).filter(Boolean);
    const next = all.find((it) => JSON.stringify(it) !== JSON.stringify(args));
    if (next || says || reply.has_more) return { hasMore: true, next };
    // Some APIs end a list by giving the same cursor again.
    if (cursors.length) return all.length ? {} : { hasMore: true };
    const isNone = (it) => NEXT.test(it.name) && it.value !== undefined && NO_CURSOR.includes(it.value);
    return { hasMore: fields.some(isNone) ? false : undefined };
  }

  function offsetParameter(parameters) {
    const numbers = parameters.filter((it) => takes(it, /integer|number/));
    // Beside an end, these are times.
    const isRange = parameterLike(parameters, /^(to|end|until|stop)$/);
    return (
      parameterLike(parameters, OFFSET) ??
      (isRange ? undefined : parameterLike(numbers, /^(start|from)$/)) ??
      (parameterLike(parameters, "max") && parameterLike(numbers, "first"))
    );
  }

  // The next page by number, by offset or by the last item's id. `hasMore` says that there is known to be one.
  function counted({ fields, items, args, parameters: all, reply }, hasMore) {
    const parameters = scalars(all);
    const field = (pattern) => fields.find((it) => pattern.test(it.name))?.value;
    const isBare = Array.isArray(reply.data);
    const [page, offset] = [parameterLike(parameters, PAGE), offsetParameter(parameters)];
    if (page) {
      const first = field(PAGE) ?? page.default;
      const number = at(args, page.path) ?? (`${first}` === "1" ? 1 : undefined);
      // Pages are counted from 0 or from 1, so the first may come twice.
      return { next: assign(args, page, Number(number ?? 0) + 1), mayRepeat: number === undefined };
    }
    const given = offset && at(args, offset.path);
    // An offset that is text is a cursor, unless the reply has no place for one.
    if (offset && (offset.type !== "string" || hasMore || isBare || given !== undefined)) {
      const start = Number(given ?? field(/^start(index|position)$/) ?? offset.default ?? 0);
      if (!Number.isNaN(start)) return { next: assign(args, offset, start + items.length) };
    }
    const id = field(/^lastid$/) ?? items.at(-1)?.id;
    const after = parameterLike(parameters, LAST_ID, ...(hasMore || isBare ? [/^(after|marker)$/] : []));
    return after && id !== undefined ? { next: assign(args, after, id), isById: true } : {};
  }

  // How many items were asked for, if that is known.
  function pageSize({ args, parameters }) {
    const offset = offsetParameter(parameters);
    const sizes = parameters.filter((it) => it !== offset && parameterLike([it], SIZE));
    return Number(
      sizes.map((it) => at(args, it.path)).find(Boolean) ?? sizes.find((it) => it.default)?.default,
    );
  }

  const takesCursor = ({ parameters }) => Boolean(parameterLike(parameters, ...CURSORS, OFFSET));

  return { stated, counted, pageSize, takesCursor };
};
