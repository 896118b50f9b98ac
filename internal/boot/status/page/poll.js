// Asking the server for its report, again and again.

const interval = 2000;
// A server that has lost power refuses nothing: its silence must be timed.
const patience = 6000;

async function fetchReport() {
  let response, body;
  try {
    // A page opened as https://user:password@host/ may not fetch a URL that inherits those.
    const url = new URL("report.json", location.origin + location.pathname);
    response = await fetch(url, { signal: AbortSignal.timeout(patience) });
    body = await response.text();
  } catch {
    throw new Error("The boot server is not answering.");
  }
  if (!response.ok) {
    const plain = response.headers.get("Content-Type")?.startsWith("text/plain");
    const reason = plain ? `: ${body.trim().slice(0, 300)}` : "";
    throw new Error(`The boot server gave no report (HTTP ${response.status}${reason}).`);
  }
  try {
    const report = JSON.parse(body);
    if (Array.isArray(report.machines)) return report;
  } catch {
    // Such as a proxy's login page.
  }
  throw new Error("The answer was not a boot server’s report. Try reloading the page.");
}

// poll never has two requests out, so a slow server is not pressed harder.
export async function poll(onReport, onFault) {
  for (;;) {
    try {
      onReport(await fetchReport());
    } catch (error) {
      onFault(error.message);
    }
    await pause();
  }
}

// Browsers slow a hidden tab's timers to one a minute, so coming back ends the pause.
function pause() {
  return new Promise((resolve) => {
    document.onvisibilitychange = resolve;
    setTimeout(resolve, interval);
  });
}
