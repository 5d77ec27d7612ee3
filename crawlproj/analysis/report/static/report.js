document.title = `${report.site}: site report`;
document
  .querySelector("header")
  .append(element("p", {}, "Site report"), element("h1", {}, report.site), element("p", {}, report.facts.join(" · ")));

for (const { title, blocks } of report.sections) {
  const id = `section-${slug(title)}`;
  const drawn = element("div", { className: "blocks" }, ...blocks.map((block) => drawers[block.kind](block)));
  document.querySelector("nav").append(element("a", { href: `#${id}` }, title));
  document.querySelector("main").append(element("section", { id }, element("h2", {}, title), drawn));
}
