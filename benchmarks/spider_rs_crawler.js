// A peer: spider-rs visits every page, and stores nothing.
const { Website } = require("@spider-rs/spider-rs");

new Website(process.argv[2]).build().crawl().then(() => process.exit(0));
