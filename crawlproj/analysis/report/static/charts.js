drawers.tiles = (block) => {
  const targets = block.targets ?? {};
  const tiles = block.tiles.map(([label, count, tone]) => {
    const content = [{ className: `tile ${tone}` }, element("b", {}, format(count)), label];
    const target = targets[label];
    return target ? view.link(slug(target), ...content) : element("div", ...content);
  });
  return element("div", { className: "tiles" }, ...tiles);
};

drawers.remark = (block) => note(block.text);

drawers.coverage = (block) => {
  const signs = { good: "✓", warn: "!", bad: "✕" };
  const items = block.items.map(([tone, label, words]) =>
    element("li", { className: tone }, element("span", { className: "sign", ariaHidden: true }, signs[tone]), element("div", {}, element("b", {}, label), note(words))),
  );
  return element("ul", { className: "card coverage" }, ...items);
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
