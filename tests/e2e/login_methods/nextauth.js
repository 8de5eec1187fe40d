// An app behind the real Auth.js, with its own sign-in page. Its arguments are the port and the password.
import { createServer } from "node:http";
import { Auth } from "@auth/core";
import Credentials from "@auth/core/providers/credentials";

const [port, password] = process.argv.slice(2);
const origin = `http://127.0.0.1:${port}`;
const provider = Credentials({
  id: "staff",
  credentials: { email: { label: "Email", type: "email" }, password: { label: "Password", type: "password" } },
  authorize: (given) => (given.password === password ? { id: "1", email: given.email } : null),
});
const config = { providers: [provider], secret: "for tests", trustHost: true, basePath: "/api/auth" };
const html = (body) => new Response(`<!doctype html>${body}`, { headers: { "content-type": "text/html" } });

async function answer(request) {
  const { pathname } = new URL(request.url);
  if (pathname.startsWith("/api/auth/")) return Auth(request, config);
  if (pathname === "/") return html('<h1>Shop</h1><a href="/api/auth/signin">Sign in</a>');
  const asked = new Request(`${origin}/api/auth/session`, { headers: request.headers });
  const session = await (await Auth(asked, config)).json();
  return session ? html(`<h1>Account of ${session.user.email}</h1>`) : Response.redirect(`${origin}/api/auth/signin`);
}

createServer(async (incoming, outgoing) => {
  const { method, headers, url } = incoming;
  const body = method === "POST" ? Buffer.concat(await incoming.toArray()) : undefined;
  const response = await answer(new Request(origin + url, { method, headers, body }));
  outgoing.writeHead(response.status, [...response.headers].flat()).end(await response.text());
}).listen(port, "127.0.0.1");
