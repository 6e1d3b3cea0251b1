(host) => {
  const now = () => Math.floor(host.now());
  const Native = Date;
  Native.now = now;
  globalThis.Date = Native.prototype.constructor = new Proxy(Native, {
    construct: (_, parts, target) => Reflect.construct(Native, parts.length ? parts : [now()], target),
    apply: () => new Native(now()).toString(),
  });
  const timeOrigin = host.now();
  globalThis.performance = { timeOrigin, now: () => host.now() - timeOrigin };
  globalThis.setTimeout = (callback, millis, ...values) =>
    host.setTimer(() => callback(...values), Number(millis));
  globalThis.clearTimeout = (id) => host.clearTimer(Number(id));
  globalThis.sleep = (millis) => new Promise((resolve) => host.setTimer(() => resolve(), Number(millis)));
};
