// The engine has no `Intl`. It would order "Z" before "a", and ignore options such as a time zone.
() => {
  const order = (a, b) => (a > b) - (a < b);
  String.prototype.localeCompare = function (other, _locales, { numeric, sensitivity } = {}) {
    const pad = (text) => (numeric ? text.replace(/\d+/g, (digits) => digits.padStart(24, "0")) : text);
    const [a, b] = [this, other].map((text) => pad(`${text}`.normalize("NFD")));
    const [lowerA, lowerB] = [a.toLowerCase(), b.toLowerCase()];
    const byLetter = order(lowerA.replace(/\p{M}/gu, ""), lowerB.replace(/\p{M}/gu, ""));
    if (byLetter || sensitivity === "base") return byLetter;
    return order(lowerA, lowerB) || (sensitivity === "accent" ? 0 : order(b, a));
  };

  function refuse(options) {
    const [name] = Object.keys(options);
    if (name) throw new RangeError(`the option ${name} needs Intl`);
  }
  Number.prototype.toLocaleString = function (_locales, options = {}) {
    const { minimumFractionDigits: least = 0, maximumFractionDigits: most = 3, ...others } = options;
    refuse(others);
    const [whole, fraction = ""] = this.toFixed(Math.max(least, most)).split(".");
    const kept = fraction.replace(/0+$/, "").padEnd(least, "0");
    return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (kept && `.${kept}`);
  };
  for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
    const format = Date.prototype[name];
    Date.prototype[name] = function (_locales, { timeZone = "UTC", ...others } = {}) {
      refuse(timeZone === "UTC" ? others : { timeZone });
      return format.call(this);
    };
  }
};
