import { createServer } from "node:http";
import { greet } from "./greeting";

const server = createServer((request, response) => {
  const query = new URLSearchParams(request.url?.split("?")[1]);
  response.setHeader("Content-Type", "text/plain; charset=utf-8");
  response.end(greet(query.get("name")) + "\n");
});

// Alchemy sets PORT to the resource's port.
server.listen(Number(process.env.PORT));

// As a container's first process, Node ignores SIGTERM unless it is handled.
process.on("SIGTERM", () => server.close());
