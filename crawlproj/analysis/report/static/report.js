// Unpacks the long lists, as packing.py wrote them, and draws the sections.

async function unpack(chunk) {
  const text = atob(chunk);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

async function drawReport() {
  const name = report.origin.split("//")[1] ?? report.crawl;
  document.title = `${name}: site report`;
  const header = [element("p", {}, "Site report"), element("h1", {}, name), element("p", {}, report.facts.join(" · "))];
  document.querySelector("header").append(...header);

  const blocks = report.sections.flatMap((section) => section.blocks);
  for (const block of blocks) {
    for (const [field, chunks] of Object.entries(block.packed ?? {})) block[field] = (await Promise.all(chunks.map(unpack))).flat();
  }
  openSite(blocks);

  const [nav, main] = [document.querySelector("nav"), document.querySelector("main")];
  for (const { title, blocks } of report.sections) {
    const id = `section-${slug(title)}`;
    const drawn = element("div", { className: "blocks" }, ...blocks.map((block) => drawers[block.kind](block)));
    nav.append(view.link(id, {}, title));
    main.append(element("section", { id }, element("h2", {}, title), drawn));
  }
  nav.append(lookUpForm());
  document.body.append(pageDialog);
  main.ariaBusy = null;
  history.scrollRestoration = "manual";
  view.goTo(view.read().get("at"));
  showPageInAddress();
  addEventListener("popstate", showPageInAddress);
}

drawReport();
