drawers.tiles = (block) => {
  const tiles = block.tiles.map(([label, count, tone]) => {
    const link = count ? { href: `#${slug(label)}` } : {};
    return element("a", { className: `tile ${tone}`, ...link }, element("b", {}, format(count)), label);
  });
  return element("div", { className: "tiles" }, ...tiles);
};

function greatest(block) {
  return Math.max(0, ...block.rows.map(([, value]) => value));
}

function barsOf(block, dimension) {
  const most = greatest(block) || 1;
  return block.rows.map(([label, value, tone]) => {
    const bar = element("div", { className: `bar ${tone}`, title: `${label}: ${format(value)}` });
    bar.style[dimension] = `${(100 * value) / most}%`;
    return bar;
  });
}

drawers.bars = (block) => {
  const bars = barsOf(block, "width");
  const cells = block.rows.flatMap(([label, value], row) => [
    element("span", {}, label),
    bars[row],
    element("span", { className: "number" }, format(value)),
  ]);
  return card(block, { className: "chart" }, element("div", { className: "bars" }, ...cells));
};

drawers.columns = (block) => {
  const axis = (...labels) => element("div", { className: "axis" }, ...labels.map((label) => element("span", {}, label)));
  const columns = element("div", { className: "columns" }, ...barsOf(block, "height"));
  const ends = axis(block.rows[0]?.[0], block.rows.at(-1)?.[0]);
  return card(block, { className: "chart" }, axis(format(greatest(block))), columns, ends);
};
