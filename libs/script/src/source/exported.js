(exported) => {
  const names = Object.keys(exported).filter((name) => typeof exported[name] === "function");
  const name = names.length === 1 ? names[0] : names.find((it) => it === "main" || it === "run");
  return name ? exported[name].bind(exported) : exported;
};
