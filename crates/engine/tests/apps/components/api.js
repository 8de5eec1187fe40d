export function api(request, response) {
  if (request.method === "PUT") response.write("never");
  response.end("Tea");
}
