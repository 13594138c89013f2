/** Node's own `fetch` would follow a redirect from HTTPS to HTTP, and show the network a signed URL. */

const MOST = 10;
const STATUSES = [301, 302, 303, 307, 308];

/** A redirect that it does not follow is returned as the response. */
export async function follow(url: URL, init: RequestInit, left: number = MOST): Promise<Response> {
  const response = await fetch(url, { ...init, redirect: "manual" });
  const location = response.headers.get("Location");
  if (!STATUSES.includes(response.status) || location === null || left === 0) return response;
  const next = new URL(location, url);
  if (![url.protocol, "https:"].includes(next.protocol)) return response;
  await response.body?.cancel();
  return follow(next, init, left - 1);
}
