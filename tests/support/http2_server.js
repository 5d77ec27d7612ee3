// Speaks HTTP/2 alone, with the key and certificates in the file that it is given.
// Prints its port, and then a line of JSON for each request.

const pem = require("fs").readFileSync(process.argv[2]);
const server = require("http2").createSecureServer({ key: pem, cert: pem });
const connections = [];
let open = 0;

server.on("session", (session) => connections.push(session));
server.on("stream", (stream, headers) => {
  const [path, host, { session }] = [headers[":path"], headers[":authority"], stream];
  const place = { connection: connections.indexOf(session), name: session.socket.servername };
  const login = headers.authorization ?? null;
  console.log(JSON.stringify({ path, host, login, ...place, open: ++open, time: Date.now() / 1000 }));
  stream.on("error", () => {});
  const links = path === "/" ? [0, 1, 2, 3].map((n) => `<a href=/${n}>${n}</a>`).join("") : "";
  const answer = () => {
    open--;
    stream.respond({ ":status": path === "/robots.txt" ? 404 : 200, "content-type": "text/html" });
    stream.end(`<title>${path}</title>${links}`);
  };
  setTimeout(answer, /\d/.test(path) ? 500 : 0);
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
